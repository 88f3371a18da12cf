import copy
import pickle
import warnings

import jax
import numpy as np
import pettingzoo
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pettingzoo.utils import parallel_to_aec

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.envs.mpe.simple_tag import SimpleTagState
from jaxenv.interop import to_pettingzoo
from tests.interop.crowds import BENCHMARKS, Chat, Knockout, Race
from tests.support import Clock, Duet, deep, key

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "The old environment creation API")  # which its own tests use
    from pettingzoo import test as theirs

# PettingZoo's tests also give advice on style, such as that an empty board is all zeros.
pytestmark = [
    pytest.mark.filterwarnings(
        "ignore:(Observation|Action mask|Agent's|Agents have|The class of|Action space for)"
    ),
]

SPREAD, TAG = "mpe/SimpleSpread-v4", "mpe/SimpleTag-v4"
OTHER_TASKS = "mpe/SimpleAdversary-v3", "mpe/SimpleReference-v3", "mpe/SimpleSpeakerListener-v4"
OTHER_GAMES = "ConnectFour-v0", "Othello-v0", "Hex-v0", "Go9x9-v0", "LeducPoker-v0", "Hanabi-v0"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("source", "params"),
    [
        (TAG, {}),
        (SPREAD, {"continuous_actions": True}),
        (Race(), {}),
        *(slow(id, {}) for id in OTHER_TASKS),
        slow(OTHER_TASKS[2], {"continuous_actions": True}),
        *(slow(id, {}) for id in BENCHMARKS),
        deep(BENCHMARKS[0], {"self_play": True}),
    ],
    ids=str,
)
def test_simultaneous_agents_pass_pettingzoos_tests(source, params):
    env = to_pettingzoo(source, **params)
    assert isinstance(env, pettingzoo.ParallelEnv)
    theirs.parallel_api_test(env, 50)
    theirs.api_test(parallel_to_aec(env), 50)
    theirs.parallel_seed_test(lambda: to_pettingzoo(source, **params), 30)


@pytest.mark.parametrize(
    "source", ["TicTacToe-v0", "KuhnPoker-v0", Knockout(), *map(slow, OTHER_GAMES)], ids=str
)
def test_games_pass_pettingzoos_tests(source):
    theirs.api_test(to_pettingzoo(source), 100)
    theirs.seed_test(lambda: to_pettingzoo(source), 10)


def test_teams_give_the_environments_values_and_the_originals_spaces():
    from mpe2 import simple_tag_v4

    env, source, original = to_pettingzoo(TAG), jaxenv.make(TAG), simple_tag_v4.raw_env()
    for name in ("possible_agents", "observation_spaces", "action_spaces", "state_space"):
        assert getattr(env, name) == getattr(original, name)
    seen = np.stack([own[:8] for own in env.reset(seed=0)[0].values()])
    start = SimpleTagState(seen[:, 2:4], seen[:, :2], seen[0, 4:].reshape(2, 2) + seen[0, 2:4])
    (state, _), step = source.reset_to(key(), start), jax.jit(source.step)
    for moves in np.random.default_rng(0).integers(5, size=(25, 4)):
        obs, rewards, terminations, truncations, _ = env.step(dict(zip(env.agents, moves, strict=True)))
        state, timestep = jax.device_get(step(key(), state, {"adversary": moves[:3], "agent": moves[3:]}))
        for name in env.possible_agents:
            team, index = name.split("_")
            assert_allclose(obs[name], timestep.obs[team][int(index)], atol=1e-4)
            assert rewards[name] == pytest.approx(timestep.reward[team][int(index)], abs=1e-4)
            assert (terminations[name], truncations[name]) == (False, timestep.truncated)
        assert_array_equal(env.state(), np.concatenate(list(obs.values())), strict=True)
    assert env.agents == []


def test_a_seed_decides_the_episodes_and_a_copy_goes_on_alike():
    def starts(env, seed):
        return [env.reset(seed=each)[0]["agent_0"]["observation"][2] for each in (seed, None, None)]

    env = to_pettingzoo(Race())
    first = starts(env, 1)
    assert starts(env, 1) == first
    assert len({*first, *starts(env, 2), *starts(to_pettingzoo(Race()), None)}) == 9
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert starts(twins[0], None) == starts(twins[1], None) == starts(env, None)


def test_agents_drop_out_and_keep_their_own_actions():
    env = to_pettingzoo(Race())
    obs, _ = env.reset()
    assert [env.action_space(name).n for name in env.agents] == [2, 3, 4]
    assert [own["action_mask"].tolist() for own in obs.values()] == [[1, 1], [0, 1, 1], [0, 0, 1, 1]]
    _, rewards, terminations, _, infos = env.step({"agent_2": 3, "agent_0": 1, "agent_1": 2})
    assert rewards == {"agent_0": 1, "agent_1": 2, "agent_2": 3}
    assert (list(terminations.values()), infos["agent_0"]) == ([True, False, False], {"time": 1})
    obs, _, terminations, _, _ = env.step({"agent_0": None, "agent_1": 1, "agent_2": 2})
    assert terminations == {"agent_1": True, "agent_2": False}
    assert (env.agents, obs["agent_2"]["observation"][:2].tolist()) == (["agent_2"], [2, 2])


def test_teams_get_default_names_and_an_agent_may_join_late():
    env = to_pettingzoo(Chat())
    assert env.possible_agents == ["cat_0", "cat_1", "dog_0"]
    assert env.reset()[0] == {"cat_0": "mew", "cat_1": "purr"}
    assert env.step({"cat_0": "", "cat_1": "Åre"})[:2] == (
        {"cat_0": "mew", "cat_1": "purr", "dog_0": 1},
        {"cat_0": 0, "cat_1": 4, "dog_0": 0},
    )
    assert env.step({"cat_0": "a", "cat_1": "b", "dog_0": 1})[1]["dog_0"] == 1
    assert env.agents == ["cat_0", "cat_1"]


def test_the_state_is_the_tasks_own_under_wrappers_and_frames_follow_it():
    env = to_pettingzoo(wrappers.FrameStack(jaxenv.make(SPREAD), 2), render_mode="rgb_array")
    obs, _ = env.reset(seed=0)
    assert_array_equal(env.state(), np.concatenate([own[-1] for own in obs.values()]))
    first = env.render()
    env.reset()
    assert (first.dtype, first.shape, (first != env.render()).any()) == (np.uint8, (240, 240, 3), True)


def play(env, moves):
    """Who is selected, with the reward and flags that `last` gives, until all have left."""
    env.reset(seed=0)
    moves, turns = iter(moves), []
    for name in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        turns.append((int(name[-1]), reward, terminated, truncated))
        env.step(None if terminated or truncated else next(moves))
    return turns


def test_a_game_gives_the_environments_values():
    env, source = to_pettingzoo("TicTacToe-v0"), jaxenv.make("TicTacToe-v0").unwrapped
    env.reset()
    state, timestep = source.reset(key())
    for move in (0, 3, 1, 4):
        env.step(move)
        state, timestep = source.step(key(), state, move)
        for seat, name in enumerate(env.agents):
            assert_array_equal(env.observe(name)["observation"], source.observe_as(state, seat))
            legal = timestep.obs["action_mask"] & (seat == timestep.obs["current_player"])
            assert_array_equal(env.observe(name)["action_mask"], np.int8(legal), strict=True)
    assert play(env, [0, 3, 1, 4, 2])[-2:] == [(0, 1, True, False), (1, -1, True, False)]
    assert play(env, [0, 0])[-2:] == [(0, 1, True, False), (1, -1, True, False)]
    with pytest.raises(jaxenv.faults.FaultError, match="out of range"):
        play(env, [0, 9])


def test_a_player_who_drops_out_leaves_first_and_a_time_limit_ends_a_game():
    moves = [(player, 0, False, False) for player in range(3)]
    out = [(player, 1, True, False) for player in range(3)]
    assert play(to_pettingzoo(Knockout()), [0] * 3) == [moves[0], out[0], *moves[1:], *out[1:]]
    ends = play(to_pettingzoo(Knockout(), max_episode_steps=2), [0] * 2)[-2:]
    assert ends == [(1, 1, False, True), (2, 0, False, True)]


def test_without_observe_as_a_waiting_player_sees_the_nearest_to_zeros():
    env = to_pettingzoo(Knockout())
    env.reset()
    assert [env.observe(name)["observation"][0] for name in env.agents] == [1.5, 1, 1]


@pytest.mark.parametrize("wrap", [lambda game: game, wrappers.FlattenObservation], ids=["bare", "flattened"])
def test_what_a_poker_player_sees_depends_on_its_own_card_alone(wrap):
    env, seen = to_pettingzoo(wrap(jaxenv.make("KuhnPoker-v0"))), [{}, {}]
    for seed in range(40):
        env.reset(seed=seed)
        views = []
        for move in (1, 0, None):
            views.append([env.observe(name)["observation"].tobytes() for name in env.possible_agents])
            env.step(move)
        for seat in range(2):  # on its own turn, a player's view tells its card
            seen[seat].setdefault(views[seat][seat], set()).add(tuple(view[seat] for view in views))
    assert [[len(views) for views in by_card.values()] for by_card in seen] == [[1, 1, 1]] * 2


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_game_of_pgx_passes_and_shows_a_waiting_player_its_own_card():
    env = to_pettingzoo("pgx:kuhn_poker")
    theirs.api_test(env, 10)
    for seed in range(6):
        env.reset(seed=seed)
        first, second = (
            env.observe(name)["observation"][:3].tolist() for name in env.agents
        )  # one-hot cards
        env.step(int(env.observe("player_0")["action_mask"].argmax()))
        assert first != second == env.observe("player_1")["observation"][:3].tolist()  # now on its turn
        assert first == env.observe("player_0")["observation"][:3].tolist()


def changed(base, **attributes):
    return type(base.__name__, (base,), attributes)()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Clock(), "a reward for each agent.*to_gymnasium"),
        (wrappers.AgainstOpponent(jaxenv.make("TicTacToe-v0")), "a reward for each agent"),
        (
            wrappers.TransformObservation(Knockout(), lambda obs: 0, spaces.Discrete(1)),
            "needs current_player",
        ),
        (Duet(), r"rewards' axes, \(2,\), are not in front of every array of the observation_space"),
        (
            changed(Chat, action_space=spaces.Discrete(2)),
            "action_space.* no dict with the keys of the rewards",
        ),
        (changed(Race, agent_names=("a", "b", "a")), "3 different names"),
        (changed(Chat, agent_names=("a", "b", "c")), "'<team>_<index>'"),
        (changed(Race, global_state=lambda self, obs: obs), "needs a global_state_space"),
        (changed(Knockout, info=lambda self, state: {"alive": True}), "shaped like the reward"),
        (jaxenv.make_vec(Race(), 2), "cannot go around Batch"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unfit_environment_is_refused(source, message):
    with pytest.raises((TypeError, ValueError), match=message):
        to_pettingzoo(source)


def test_bad_calls_are_refused_and_change_nothing():
    env, actions = to_pettingzoo(Race(), max_episode_steps=1), {f"agent_{index}": 1 for index in range(3)}
    with pytest.raises(RuntimeError, match=r"call reset\(\) before step"):
        env.step(actions)
    with pytest.raises(ValueError, match="seed must be at least 0"):
        env.reset(seed=-1)
    env.reset()
    for given, error, message in [
        ([1, 1, 1], TypeError, "takes a dict"),
        ({"agent_0": 1}, ValueError, r"lacks \['agent_1', 'agent_2'\]"),
        (actions | {"agent_3": 1}, KeyError, "no agent 'agent_3'"),
        (actions | {"agent_1": [1, 1]}, ValueError, r"action of agent_1 must have shape \(\)"),
        (actions | {"agent_1": 0.5}, ValueError, "action of agent_1 holds 0.5"),
        (actions | {"agent_1": None}, TypeError, "action of agent_1 must be numbers"),
    ]:
        with pytest.raises(error, match=message):
            env.step(given)
    assert env.step(actions)[4]["agent_0"] == {"time": 1}
    with pytest.raises(RuntimeError, match="the episode has ended"):
        env.step(actions)
    with pytest.raises(NotImplementedError, match="Race defines no global_state"):
        env.state()
    with pytest.raises(ValueError, match="defines no render"):
        to_pettingzoo(Race(), render_mode="rgb_array")
