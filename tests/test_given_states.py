"""The values that `reset_to` takes."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import wrappers
from jaxenv.envs.classic_control.pendulum import PendulumState
from jaxenv.envs.toy_text.frozen_lake import FrozenLakeState
from jaxenv.ops._bitboard import Bitboard
from tests.support import TASKS, key, mask_of_a_game, tasks_that_are, tiered

ROOM = "MiniGrid-Empty-5x5-v0"  # its goal is at (3, 3)


@functools.cache
def first_state(id):
    return jax.device_get(jax.jit(jaxenv.make(id).reset)(key())[0].inner)


def board(*words):
    return Bitboard(tuple(map(np.uint32, words)))


def thing(x, y, kind):
    return np.int32([65536 * y + 256 * x + kind])


IMPOSSIBLE = [
    ("FrozenLake-v1", {"position": 16}, "state.position must be from 0 to 15, got 16"),
    ("FrozenLake-v1", {"position": np.int64(2**32 + 1)}, "int32, which cannot hold 4294967297"),
    ("CliffWalking-v1", {"position": 40}, "over the cliff"),
    ("Taxi-v4", {"passenger": -1}, "state.passenger must be from 0 to 4"),
    ("Taxi-v4", {"fickle": 2}, "bool, which cannot hold 2"),
    ("Blackjack-v1", {"natural": True, "total": 20}, "a natural is 21"),
    ("CartPole-v1", {"theta": np.nan}, "state.theta must be finite"),
    ("Pendulum-v1", {"theta_dot": 8.5}, "from -8.0 to 8.0"),
    ("MountainCar-v0", {"position": 0.7}, "from -1.2 to 0.6"),
    ("Acrobot-v1", {"theta1_dot": 13.0}, "state.theta1_dot"),
    ("bsuite/Catch-v0", {"ball_column": 5}, "state.ball_column"),
    ("bsuite/DeepSea-v0", {"row": 1, "column": 2}, "cannot exceed state.row"),
    ("bsuite/DiscountingChain-v0", {"steps": 3}, "state.chain"),
    ("bsuite/MemoryChain-v0", {"context": np.uint32([2])}, "no bit set after its first 1"),
    ("bsuite/UmbrellaChain-v0", {"has_umbrella": 2}, "state.has_umbrella"),
    ("bsuite/SimpleBandit-v0", {"last_arm": 11}, "state.last_arm"),
    ("bsuite/CartpoleSwingup-v0", {"steps": -1}, "state.steps"),
    ("MinAtar/Asterix-v1", {"places": np.uint32(0xB0)}, "four bits of state.places"),
    ("MinAtar/Breakout-v1", {"ball_dx": 0}, "state.ball_dx must be one of -1, 1"),
    ("MinAtar/Breakout-v1", {"last_move": 5}, "state.last_move"),
    ("MinAtar/Freeway-v1", {"waits": np.uint32(0)}, "state.waits"),
    ("MinAtar/Seaquest-v1", {"bullets": (16 * 2 + 12, 0)}, "state.bullets"),
    ("MinAtar/SpaceInvaders-v1", {"aliens_x": 5}, "state.aliens_x must be from 0 to 4"),
    (ROOM, {"x": 5}, "state.x must be from 0 to 4"),
    (ROOM, {"x": 0}, r"cannot stand at \(0, 1\)"),
    (ROOM, {"things": thing(1, 1, 5)}, r"cannot stand at \(1, 1\)"),
    (ROOM, {"things": thing(4, 2, 8)}, r"state.things\[0\] cannot be at \(4, 2\)"),
    (ROOM, {"things": thing(2, 2, 3)}, "unknown kind"),
    ("TicTacToe-v0", {"player": 2}, "state.player"),
    ("TicTacToe-v0", {"mover": board(1), "waiter": board(1)}, "in both"),
    ("TicTacToe-v0", {"mover": board(1 << 9)}, "from 0 to 8"),
    ("TicTacToe-v0", {"waiter": board(0b111)}, "state.over must be true, since a player has a line"),
    ("ConnectFour-v0", {"mover": board(1, 0)}, "must rest on another"),
    ("Othello-v0", {"moves": board(1, 0)}, "state.moves must agree"),
    ("Go9x9-v0", {"mover": board(1, 0, 0)}, "state.moves must be the legal points"),
    ("Go9x9-v0", {"chains": np.ones((8, 3), np.uint32)}, "state.chains must be 0 on empty points"),
    ("GardnerChess-v0", {"player": 1, "castling": 1}, "no castling"),
    ("GardnerChess-v0", {"moves": np.zeros((2, 49), np.uint32)}, "must agree with the position"),
    ("Go9x9-v0", {"moves": board(0, 0, 0)}, "state.moves must be the legal points"),
    ("Hex-v0", {"chains": np.zeros(128, np.uint8)}, "each side"),
    ("KuhnPoker-v0", {"card_0": 1, "card_1": 1}, "must differ"),
    ("KuhnPoker-v0", {"player": 1}, "state.player must agree"),
    ("LeducPoker-v0", {"moves": 0b11}, "record of legal moves"),
    ("2048-v0", {"rows": (12, 0, 0, 0)}, "from 0 to 11, got 12"),
    ("TSP-v0", {"num_visited": 1}, "state.visits must count"),
    ("MaxCut-v0", {"num_nodes": 2}, "state.senders"),
    ("PassOrdering-v0", {"left_is_variable": np.ones(32, bool)}, "state.left"),
    ("mpe/SimpleSpeakerListener-v4", {"goal": 3}, "state.goal must be from 0 to 2"),
    ("LunarLander-v3", {"terrain": np.full(11, np.inf)}, "state.terrain must be finite"),
    ("InvertedPendulum-v5", {"qvel": np.float32([0, np.nan])}, "state.qvel must be finite"),
]
QUICK = ("FrozenLake-v1", "CartPole-v1", "MinAtar/Breakout-v1", ROOM, "TicTacToe-v0")
WALKED = [id for id in TASKS if id not in tasks_that_are("only_traced")]


def quick_if(is_quick, *values):
    return pytest.param(*values, marks=[] if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("id", "fields", "message"), [quick_if(row[0] in QUICK, *row) for row in IMPOSSIBLE])
def test_an_impossible_state_is_refused_by_its_field(id, fields, message):
    with pytest.raises(ValueError, match=message):
        jaxenv.make(id).reset_to(key(), first_state(id)._replace(**fields))


@pytest.mark.parametrize(
    "id",
    tiered(WALKED, quick=("CartPole-v1", "Taxi-v4"), slow=[*tasks_that_are("typical"), "GardnerChess-v0"]),
)
def test_every_state_of_a_random_walk_is_accepted_and_finished_ones_too(id):
    env, steps = jaxenv.make(id), 300

    def walk(last, key):
        state, mask = last
        action = env.action_space.sample(key, *mask)
        after, timestep = env.step(jax.random.fold_in(key, 1), state, action)
        return jax.lax.cond(timestep.done, start, lambda _: (after, mask_of_a_game(timestep)), key), after

    def start(key):
        state, timestep = env.reset(key)
        return state, mask_of_a_game(timestep)

    states = jax.jit(lambda key: jax.lax.scan(walk, start(key), jax.random.split(key, steps))[1])(key())
    # Closed over, the states are checked, though nothing is compiled.
    started, _ = jax.eval_shape(lambda: wrappers.Batch(env, steps).reset_to(key(), states.inner))
    assert started.steps.shape == (steps,)


def test_the_refusal_passes_through_wrappers_and_names_the_lane():
    env = wrappers.FrameStack(jaxenv.make("FrozenLake-v1"), 2)
    env = wrappers.NormalizeReward(jaxenv.make_vec(env, (2, 2)))
    state = FrozenLakeState(jnp.array([[0, 15], [16, 3]]))
    for reset_to in (lambda: env.reset_to(key(), state), jax.jit(lambda: env.reset_to(key(), state))):
        with pytest.raises(ValueError, match=r"in lane \(1, 0\): state.position"):
            reset_to()


def test_a_limit_that_is_drawn_or_traced_rules_out_no_state_and_the_others_still_do():
    env, fast = jaxenv.make("Pendulum-v1"), PendulumState(0.0, 12.0)

    def reset_to(env, state):
        return jnp.zeros(jax.eval_shape(lambda: env.reset_to(key(), state))[1].obs.shape)

    drawn_speed = wrappers.DomainRandomization(env, lambda key: {"max_speed": 16 * jax.random.uniform(key)})
    assert reset_to(drawn_speed, fast).shape == jax.eval_shape(lambda env: reset_to(env, fast), env).shape
    with pytest.raises(ValueError, match="must be finite"):
        reset_to(drawn_speed, fast._replace(theta=np.nan))
    with pytest.raises(ValueError, match="theta_dot"):
        reset_to(wrappers.DomainRandomization(env, lambda key: {"g": jax.random.uniform(key)}), fast)


def test_a_traced_state_never_reaches_an_authors_check():
    class Picky(type(jaxenv.make("FrozenLake-v1").unwrapped)):
        def validate_state(self, state):
            raise ValueError(f"not {state.position}")

    assert jax.eval_shape(Picky().reset_to, key(), FrozenLakeState(3))[1].obs.shape == ()
    with pytest.raises(ValueError, match="impossible state: not 3"):
        Picky().reset_to(key(), FrozenLakeState(3))
