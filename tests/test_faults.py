"""A broken episode never passes for a score: it raises where anything can, and is NaN elsewhere."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import Outcome, faults, spaces, wrappers
from jaxenv.faults import Fault, FaultError
from tests.interop.crowds import Race
from tests.support import Clock, accelerator_forms, key, sharding_of


class Counter(jaxenv.Env):
    """Counts three steps and earns 1 for each. The second step of action 1 goes wrong in the way chosen."""

    wrong: int = 0  # a Fault; traced, so that all share one program

    observation_space = spaces.Dict(
        level=spaces.Box(0, 3, ()), items=spaces.Sequence(spaces.Box(0, 1, ()), 2)
    )
    action_space = spaces.Dict(choice=spaces.Discrete(2), force=spaces.Box(-1, 1, ()))
    max_episode_steps = 9

    def initial(self, key):
        return jnp.zeros(2, jnp.int32)

    def transition(self, key, state, action):
        wrong = jnp.where((state[0] == 1) & (action["choice"] == 1), self.wrong, 0)
        reward = jnp.where(wrong == Fault.NAN_REWARD, jnp.nan, 1)
        diverged = wrong == Fault.DIVERGED
        outcome = Outcome(reward, state[0] == 2, diverged, fault=jnp.where(diverged, Fault.DIVERGED, 0))
        return jnp.stack([state[0] + 1, wrong]), outcome

    def observe(self, state):
        # NaN lies past the length, where it is padding.
        length = jnp.where(state[1] == Fault.OVERFLOW, 3, 1)
        items = self.observation_space["items"].pad(jnp.array([1, 1, 1.0]), length)
        items = jax.tree.map(lambda x: x.at[1].set(jnp.where(length > 1, 1, jnp.nan)) if x.ndim else x, items)
        return {"level": jnp.where(state[1] == Fault.NAN_OBSERVATION, jnp.nan, state[0]), "items": items}


def erring(wrong):
    """A policy whose lane 2 alone provokes `wrong`, on the second step of every episode."""

    def act(wrong, key, obs):
        now = (jnp.arange(4) == 2) & (obs["level"] == 1)
        choice = jnp.where(now, jnp.where(wrong == Fault.ACTION_OUT_OF_RANGE, 2, 1), 0)
        return {"choice": choice, "force": jnp.where(now & (wrong == Fault.NAN_ACTION), jnp.nan, 7.0)}

    return jax.tree_util.Partial(act, jnp.int32(wrong))


# A NaN observation takes effect when it is acted on, a step after it arose.
BROKEN = [
    (Fault.ACTION_OUT_OF_RANGE, 1, "out of range"),
    (Fault.NAN_ACTION, 1, "action is NaN"),
    (Fault.NAN_REWARD, 1, "reward is NaN"),
    (Fault.OVERFLOW, 1, "capacity"),
    (Fault.NAN_OBSERVATION, 2, "observation to act on is NaN"),
]
each_fault = pytest.mark.parametrize(("fault", "step", "cause"), BROKEN, ids=[f.name for f, *_ in BROKEN])


def roll(wrong):
    return jaxenv.rollout(jaxenv.make_vec(Counter(wrong=wrong), 4), erring(wrong), key(), 6).trajectory


def score(wrong):
    return jaxenv.evaluate(Counter(wrong=wrong), erring(wrong), key(), 4)


roll_in_jit, score_in_jit = jax.jit(roll), jax.jit(score)


@each_fault
@pytest.mark.parametrize("run", [roll, score])
def test_outside_jit_a_fault_raises_with_its_cause_lane_and_step(run, fault, step, cause):
    with pytest.raises(FaultError, match=f"in lane 2 at step {step}, .*{cause}") as caught:
        run(int(fault))
    error = pickle.loads(pickle.dumps(caught.value))  # as from a worker process
    assert (error.fault, error.lane, error.step) == (fault, 2, step)


@each_fault
def test_inside_jit_a_fault_spoils_its_own_episode_alone(fault, step, cause):
    info = roll_in_jit(int(fault)).info
    expected = np.tile(np.float32([1, 2, 3]), (4, 2)).T
    expected[step:3, 2] = expected[3 + step :, 2] = np.nan
    assert_array_equal(info["episode_return"], expected)
    assert info["step_fault"][step].tolist() == [0, 0, fault, 0]
    with pytest.raises(FaultError, match=cause):
        faults.first(info["step_fault"]).check()

    scores = score_in_jit(int(fault))
    assert_array_equal(scores.returns, [3, 3, np.nan, 3])
    assert scores.finished.tolist() == [True, True, False, True]
    assert scores.faults.tolist() == [0, 0, fault, 0]
    assert not scores.diverged.any()


def test_padding_and_a_clipped_force_are_no_faults():
    assert not roll(0).info["step_fault"].any()
    assert score(0).returns.tolist() == [3] * 4


def test_diverged_physics_never_raises_and_is_never_a_finished_episode():
    steps = roll(int(Fault.DIVERGED))
    assert steps.truncated[1].tolist() == [False, False, True, False]
    assert np.isfinite(steps.reward).all()
    assert np.isnan(steps.info["episode_return"][1]).tolist() == [False, False, True, False]
    scores = score(int(Fault.DIVERGED))
    assert_array_equal(scores.returns, [3, 3, np.nan, 3])
    assert scores.diverged.tolist() == (~scores.finished).tolist() == [False, False, True, False]


def test_the_first_fault_is_the_earliest_steps_lowest_lane():
    codes = np.zeros((4, 2, 3), np.int8)
    codes[0, 0, 0], codes[2, 1, 2], codes[2, 1, 0], codes[3, 0, 0] = Fault.DIVERGED, 9, 4, 5
    assert tuple(map(int, faults.first(codes))) == (4, 3, 2)


def test_a_sharded_rollout_names_the_lane_among_all():
    env = jaxenv.make_vec(Clock(), 8, sharding=sharding_of(4))
    with pytest.raises(FaultError, match="lane 5 at step 0"):
        jaxenv.rollout(env, lambda key, obs: -(jnp.arange(8) >= 5).astype(int), key(), 2, keep=())


def test_a_nan_records_its_fault_and_a_plain_one_records_none():
    values = faults.marked(jnp.array([1, np.nan, np.inf, *[2] * 9]), [0, 0, 0, *range(1, 10)])
    assert faults.of(np.float64(values)).tolist() == [0, 0, 0, *range(1, 10)]
    assert values[0] == 1
    assert np.isnan(values[3:]).all()


CHOOSERS = {
    "argmax": lambda key, scores: scores.argmax(-1),
    "categorical": jax.random.categorical,
    "our categorical": jaxenv.random.categorical,
    "comparison": lambda key, scores: (scores[:, 0] > 0).astype(int),
}


@pytest.mark.parametrize("choose", CHOOSERS.values(), ids=CHOOSERS)
def test_a_choice_made_from_nan_weights_is_a_fault(choose):
    def scores(weights):
        return jaxenv.evaluate(Clock(), lambda key, obs: choose(key, obs @ weights), key(), 4)

    assert scores(jnp.ones((4, 3))).finished.all()
    with pytest.raises(FaultError, match="chosen from NaN"):
        scores(jnp.full((4, 3), jnp.nan))


def test_nan_in_a_carry_or_in_extras_is_no_fault():
    def policy(key, obs, last):
        action = jnp.where(jnp.isnan(last), 0, (obs[:, 0] > last).astype(int))  # NaN means "none yet"
        return action, obs[:, 0], jnp.full((4, 2), jnp.nan).argmax(-1)

    env, blank = jaxenv.make_vec(Clock(), 4), jnp.full(4, jnp.nan)
    steps = jaxenv.rollout(env, policy, key(), 6, carry=blank, has_aux=True).trajectory
    assert np.isfinite(steps.info["episode_return"]).all()


def test_a_dead_agents_action_is_no_fault_and_a_living_ones_is():
    def steps(first_bad_time):
        def policy(key, obs):
            time = obs["observation"][..., 1]
            return jnp.where(time >= jnp.asarray(first_bad_time), 99, 0)

        return jaxenv.rollout(jaxenv.make_vec(Alive(), 2), policy, key(), 6).trajectory

    class Alive(Race):
        def info(self, state):
            return {"alive": np.arange(3) >= state.time}

        def transition(self, key, state, action):
            state, outcome = super().transition(key, state, action)
            return state, outcome._replace(info={})

    assert np.isfinite(steps(np.array([1, 2, 3])).info["episode_return"]).all()
    with pytest.raises(FaultError, match="lane 0 at step 1"):
        steps(np.array([1, 1, 3]))


def test_steps_after_a_scored_episode_are_no_faults():
    env = jaxenv.make_vec(Clock(), 16)
    horizons = env.reset(jaxenv.random.fold_in(key(), 0))[1].obs[:, 1]

    def policy(key, obs):  # wrong in any episode but a lane's first, which its tag tells
        return jnp.where(obs[:, 2] == tags, 0, 99)

    tags = env.reset(jaxenv.random.fold_in(key(), 0))[1].obs[:, 2]
    scores = jaxenv.evaluate(Clock(), policy, key(), 16)
    assert scores.finished.all()
    assert scores.lengths.tolist() == np.minimum(horizons, 4).tolist()
    assert len(set(scores.lengths.tolist())) > 1


def test_in_a_game_an_illegal_move_loses_and_only_one_out_of_range_is_a_fault():
    game = wrappers.EpisodeStats(jaxenv.make("TicTacToe-v0"))

    @jax.jit
    def last_return(moves):
        def step(state, move):
            state, timestep = game.step(key(), state, move)
            return state, timestep.info["episode_return"]

        return jax.lax.scan(step, game.reset(key())[0], jnp.array(moves))[1][-1]

    assert last_return([4, 4, 0]).tolist() == [1, -1]
    assert last_return([4, 4, 9]).tolist() == [1, -1]  # the game was over by then
    assert np.isnan(last_return([4, 0, 9])).all()


@pytest.mark.parametrize(
    "opponent",
    [
        lambda key, obs: 4,
        lambda key, obs: jnp.where(obs["action_mask"], obs["action_mask"] * jnp.nan, 0).argmax(),
    ],
    ids=["ignores the mask", "chooses from NaN"],
)
def test_an_opponents_broken_move_is_no_win(opponent):
    env = wrappers.AgainstOpponent(jaxenv.make("TicTacToe-v0"), opponent)
    with pytest.raises(FaultError, match="the opponent"):
        jaxenv.evaluate(env, None, key(), 8, max_steps=5)


def test_a_wrappers_drawn_parameter_has_limits_too():
    sticky = wrappers.StickyAction(Clock(), 0.5)
    env = wrappers.DomainRandomization(
        sticky, lambda key: {"repeat_action_probability": 1 + jax.random.uniform(key)}
    )
    with pytest.raises(FaultError, match="parameter"):
        jaxenv.evaluate(env, None, key(), 1)


def test_a_threshold_on_infinite_weights_is_a_fault():
    weights = jnp.array([jnp.inf, -jnp.inf, 0, 0])
    with pytest.raises(FaultError, match="NaN"):
        jaxenv.evaluate(Clock(), lambda key, obs: jnp.int32(obs @ weights > 0), key(), 1)


def test_a_drawn_parameter_outside_its_limits_is_a_fault():
    def draw(key):
        return {"masspole": jax.random.uniform(key, minval=-0.1, maxval=0.3)}

    env = jaxenv.make_vec(wrappers.DomainRandomization(jaxenv.make("CartPole-v1"), draw), 32)
    info = jax.jit(lambda: jaxenv.rollout(env, None, key(), 1).trajectory.info)()
    is_negative = info["drawn_params"]["masspole"] < 0
    assert 0 < is_negative.sum() < 32
    assert_array_equal(info["step_fault"], is_negative * Fault.PARAMETER)
    assert_array_equal(np.isnan(info["episode_return"]), is_negative)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.RepeatAction(env, 2),
        lambda env: wrappers.StickyAction(env, 0.5),
        lambda env: wrappers.TransformAction(env, lambda action: action),
        lambda env: wrappers.TransformAction(env, lambda action: action + 1, spaces.Discrete(4)),
        lambda env: wrappers.ClipReward(wrappers.PreviousActionObservation(env), -1, 1),
    ],
    ids=["repeat", "sticky", "outer space", "inner space", "previous action"],
)
def test_no_wrapper_hides_an_action_out_of_range(wrap):
    with pytest.raises(FaultError, match=r"lane 1 at step 0, .* out of range"):
        jaxenv.rollout(
            jaxenv.make_vec(wrap(Clock()), 2), lambda key, obs: jnp.array([1, 3]), key(), 1, keep=()
        )


def test_never_nan_spares_only_the_observe_that_it_marks():
    class Vouched(Clock):
        @jaxenv.faults.never_nan
        def observe(self, state):
            return super().observe(state) * jnp.nan

    class Changed(Vouched):
        def observe(self, state):
            return super().observe(state)

    def fault_of(env):
        batch = jaxenv.make_vec(env, 1)
        step = jax.jit(lambda key: batch.step(key, batch.reset(key)[0], jnp.zeros(1, int))[1])
        return step(key()).info["step_fault"][0]

    assert fault_of(Vouched()) == Fault.NONE
    assert fault_of(Changed()) == fault_of(wrappers.FrameStack(Vouched(), 2)) == Fault.NAN_OBSERVATION


@pytest.mark.parametrize("id", ["bsuite/Catch-v0", "bsuite/DeepSea-v0", "Snake-v1"])
def test_a_board_made_from_integers_is_not_searched_for_nan(id):
    env = jaxenv.make_vec(id, 2)
    state, timestep = jax.eval_shape(env.reset, key())
    program = jax.jit(env.step).lower(key(), state, np.zeros(2, np.int32)).as_text()
    board = "x".join(map(str, jax.tree.leaves(timestep.obs)[-1].shape[1:]))
    assert f"{board}xf32>" in program
    assert not [line for line in program.splitlines() if "compare" in line and f"{board}xf32>" in line]


@pytest.mark.parametrize("entry", [None, 0, 3])
def test_an_accelerator_finds_a_nan_in_any_entry_of_a_short_observation(entry):
    env = jaxenv.make_vec("CartPole-v1", 1)
    start = [jnp.float32([np.nan if index == entry else 0]) for index in range(4)]
    state = jax.jit(env.reset)(key())[0]
    leaves, structure = jax.tree.flatten(state)
    with accelerator_forms():
        timestep = jax.jit(env.step)(key(), structure.unflatten(start + leaves[4:]), np.zeros(1, np.int32))[1]
    assert timestep.info["step_fault"] == (0 if entry is None else Fault.NAN_OBSERVATION)
