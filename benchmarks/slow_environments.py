"""Three environments that are slow on purpose: what `profile` says of each, and what following it gains.

In each, a walker on a line looks for a goal. Each cure plays the same episodes as the slow form.
"""

import argparse
from typing import NamedTuple

import jax
import jax.numpy as jnp

import jaxenv
from benchmarks import timing
from jaxenv import ops, random, spaces


class State(NamedTuple):
    position: jax.Array  # int32 ()
    goal: jax.Array  # int32 ()
    scenery: jax.Array  # uint32 (): the seed of a landscape, which lasts an episode


def stirred(number, rounds):
    """Work that cannot be skipped or shortened."""
    return jax.lax.fori_loop(0, rounds, lambda _, x: (x ^ (x >> 15)) * jnp.uint32(0x2C1B3C6D) + 1, number)


class Walk(jaxenv.Env):
    work: int = jaxenv.static(4000)  # rounds of stirring, wherever a subclass puts them

    observation_space = spaces.Box(-100, 100, (2,))
    action_space = spaces.Discrete(2)
    max_episode_steps = 97

    def initial(self, key):
        bits = random.bits(key)
        return State(jnp.int32(0), jnp.int32(4 + bits % 8), self.scenery(bits))

    def transition(self, key, state, action):
        position = state.position + (2 * action - 1) * self.stride(key)
        has_arrived = position == state.goal
        return state._replace(position=position), jaxenv.Outcome(jnp.float32(has_arrived), has_arrived)

    def observe(self, state):
        return jnp.float32(jnp.stack([state.goal - state.position, jnp.int32(self.view(state) % 100)]))

    def scenery(self, bits):
        return bits

    def stride(self, key):
        return 1

    def view(self, state):
        return state.scenery


class CostlyReset(Walk):
    def scenery(self, bits):
        return stirred(bits, self.work)


class SparseReset(CostlyReset):
    sparse_reset = True


class CostlyObservation(Walk):
    """It works out on every step what stays the same for an episode."""

    def view(self, state):
        return stirred(state.scenery, self.work)


class KeptObservation(SparseReset):
    """It keeps that in the state, which moves the work to the reset."""


class UnevenLoop(Walk):
    """On one step in 128 a gust, which takes long to work out, may hold the walker back."""

    def stride(self, key):
        bits = random.bits(key)
        return jnp.int32(self.gust(bits, jnp.where(bits % 128 == 0, self.work, 0)) % 4 > 0)

    def gust(self, bits, rounds):
        def blow(now):
            return stirred(now[0], 1), now[1] - 1

        return jax.lax.while_loop(lambda now: now[1] > 0, blow, (bits, rounds))[0]


class LoopWhereNeeded(UnevenLoop):
    def gust(self, bits, rounds):
        return ops.select_computed(rounds > 0, lambda: UnevenLoop.gust(self, bits, rounds), bits)


CURES = {CostlyReset: SparseReset, CostlyObservation: KeptObservation, UnevenLoop: LoopWhereNeeded}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", type=int, default=1024)
    lanes, rows = parser.parse_args().lanes, []
    for slow, cured in CURES.items():
        before, after = jaxenv.profile(slow(), lanes), jaxenv.profile(cured(), lanes)
        print(before, end="\n\n")
        old, new = (found.speeds[0].steps_per_second / 1e6 for found in (before, after))
        causes = ", ".join(before.advice) or "none"
        rows.append(f"| {slow.__name__} | {causes} | {old:.3g} | {new:.3g} | {new / old:.1f} |")
    print(f"{timing.machine()}; {lanes:,} lanes\n")
    print("| Environment | Cause named | M steps/s | After the advice | Ratio |\n|---|---|--:|--:|--:|")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
