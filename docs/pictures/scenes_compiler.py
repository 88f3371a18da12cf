"""The episode that `make.py` draws for the compiler's task."""

import jaxenv

# Sweeping up after each stage shows the program shrinking.
STAGES = (
    ("forward-stores", "fold-constants"),
    ("common-subexpressions", "simplify", "dead-stores"),
    ("factor", "reassociate", "reduce-strength"),
)


def scenes():
    """Each picture's name, environment, policy, seed, most steps, and frames to hold the last state for."""
    env = jaxenv.make("PassOrdering-v0", view="counts")
    order = [name for stage in STAGES for name in (*stage, "propagate-copies", "dead-code")]
    return [("pass-ordering", env, lambda obs, step: env.action_space.encode(order[step]), 16, len(order), 3)]
