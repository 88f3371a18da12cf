"""Running an environment: rollouts, evaluation, the conformance check and progress."""
