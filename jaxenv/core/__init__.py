"""The contract: `Env`, `TimeStep`, parameters, guards, agents, masks, views, tables and faults."""
