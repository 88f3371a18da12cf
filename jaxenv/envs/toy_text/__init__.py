"""Gymnasium's small tabular tasks. Each gives its exact tables, by `env.unwrapped.tables()`.

An out-of-range action is a [fault](../guide/faults.md). Pictures have a look and size of their own.
"""
