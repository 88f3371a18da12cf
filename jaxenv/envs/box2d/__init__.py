"""Gymnasium's LunarLander, on a small solver of its own. Box2D is not needed.

An out-of-range discrete action is clipped, where Gymnasium raises. [LunarLander](../lunar-lander.md) tells
how closely it follows Box2D.
"""
