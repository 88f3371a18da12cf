"""`env.agents` tells who acts, from the spaces alone."""

import jax
import pytest

import jaxenv
from jaxenv import spaces, wrappers
from tests.interop.crowds import Chat, Knockout, Race
from tests.support import Clock, Duet, key


def changed(base, **attributes):
    return type(base.__name__, (base,), attributes)()


def test_one_reward_is_a_single_agents():
    agents = jaxenv.make_vec(Clock(), 3).agents
    assert (agents.kind, agents.why_single, agents.global_state) == ("single", None, None)
    assert agents.teams == (jaxenv.Team(None, ("agent_0",), (), Clock.observation_space, Clock.action_space),)


def test_players_take_turns_until_an_opponent_has_the_other_seat():
    game = jaxenv.make("TicTacToe-v0")
    blind = wrappers.TransformObservation(game, lambda obs: 0, spaces.Discrete(1))
    for env in (game, blind, jaxenv.make_vec(game, 2)):
        assert (env.agents.kind, env.agents.names) == ("turn_based", ("player_0", "player_1"))
    assert Knockout().agents.names == ("player_0", "player_1", "player_2")
    assert wrappers.AgainstOpponent(game).agents.kind == "single"


def test_simultaneous_agents_need_no_declaration_and_a_batch_changes_nothing():
    for env in (Race(), jaxenv.make_vec(Race(), 3)):
        (team,) = env.agents.teams
        assert (env.agents.kind, team.key, team.shape) == ("simultaneous", None, (3,))
        assert team.action_space == spaces.Discrete(4)
        assert team.observation_space["observation"] == spaces.Box(0, 9, (3,))
    assert changed(Race, agent_names=("a", "b", "c")).agents.teams[0].names == ("a", "b", "c")


def test_teams_have_their_own_names_spaces_and_parts():
    agents = Chat().agents
    cats, dog = agents.teams
    assert (agents.names, dog.names) == (("cat_0", "cat_1", "dog_0"), ("dog_0",))
    assert (cats.action_space, dog.action_space) == (spaces.Text(4), spaces.MultiBinary(()))
    assert agents.join([1, 2]) == {"cat": 1, "dog": 2}
    assert dog.of({"cat": 1, "dog": 2}) == 2


def test_the_names_and_the_global_state_are_the_tasks_own():
    env = wrappers.FrameStack(jaxenv.make("mpe/SimpleSpeakerListener-v4"), 2)
    assert env.agents.names == ("speaker_0", "listener_0")
    assert env.agents.global_state_space.shape == (14,)
    assert jax.eval_shape(lambda: env.agents.global_state(env.unwrapped.reset(key())[1].obs)).shape == (14,)


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        (Duet(), "not in front of every array of the observation_space"),
        (changed(Race, action_space=spaces.Discrete(2)), "not in front of every array of the action_space"),
        (changed(Race, reward_space=spaces.Box(0, 1, (3, 2))), "neither a vector nor"),
        (changed(Race, agent_axis=False), "agent_axis is False"),
    ],
)
def test_several_rewards_of_a_single_agent_come_with_the_reason(env, reason):
    assert env.agents.kind == "single"
    assert reason in env.agents.why_single


def test_an_agent_axis_that_the_spaces_lack_is_refused():
    with pytest.raises(TypeError, match=r"Duet has agent_axis = True, but .* observation_space"):
        _ = wrappers.FrameStack(changed(Duet, agent_axis=True), 2).observation_space


def test_a_parameter_may_be_called_agents():
    class Crowd(Race):
        agents: int = jaxenv.static(3)

    assert (Crowd().agents, jaxenv.Agents.of(Crowd()).kind) == (3, "simultaneous")
    assert wrappers.FrameStack(Crowd(), 2).observation_space["observation"].shape == (3, 2, 3)


def test_wrappers_keep_agents_apart_whose_observations_are_padded_or_in_a_dict_without_axes():
    flat = wrappers.FlattenObservation(Chat())
    assert flat.observation_space.shape == {"cat": (2, spaces.Text(4).flat_size), "dog": (1, 9)}
    assert jax.eval_shape(flat.reset, key())[1].obs["cat"].shape == flat.observation_space["cat"].shape
    by_name = spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(3))
    rewards = spaces.Dict(a=spaces.Box(0, 1, ()), b=spaces.Box(0, 1, ()))
    pair = changed(Clock, observation_space=by_name, action_space=by_name, reward_space=rewards)
    assert pair.agents.names == ("a", "b")
    assert wrappers.FlattenObservation(pair).observation_space.shape == {"a": (2,), "b": (3,)}


def test_pooled_rewards_make_a_single_agent_whose_frames_still_stack_by_agent():
    pooled = wrappers.TransformReward(Race(), lambda reward: reward.sum())
    assert pooled.agents.kind == "single"
    assert wrappers.FrameStack(pooled, 2).observation_space["observation"].shape == (3, 2, 3)


def test_agents_that_a_users_wrapper_makes_are_kept_apart_too():
    class Copies(wrappers.EpisodeWrapper):
        observation_space, action_space = Clock.observation_space.expand(2), Clock.action_space.expand(2)
        reward_space = spaces.Box(0, 1, (2,))

    assert wrappers.FrameStack(Copies(Clock()), 3).observation_space.shape == (2, 3, 4)


def test_several_rewards_without_a_reward_space_do_not_pass_for_one_agents():
    with pytest.raises(TypeError, match="several rewards, so it must declare a reward_space"):
        changed(Race, reward_space=jaxenv.Env.reward_space).reset(key())
