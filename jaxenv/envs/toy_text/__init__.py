"""Gymnasium's small tabular tasks. Each gives its exact tables, by `env.unwrapped.tables()`.

An out-of-range action is clipped, where Gymnasium raises. Pictures have a look and size of their own.
"""
