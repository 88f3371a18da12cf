import sys

import pytest

import jaxenv
from jaxenv.cli import main
from jaxenv.wrappers import AutoReset, Batch, EpisodeStats, TimeLimit
from tests.support import Clock, key

pytestmark = pytest.mark.usefixtures("own_registry")


@pytest.mark.parametrize("id", ["cartpole-v1", " CARTPOLE-V1\n", "CartPole"])
def test_look_up_ignores_case_spaces_and_a_missing_version(id):
    assert jaxenv.make(id) == jaxenv.make("CartPole-v1")


def test_no_version_means_the_newest_by_number():
    for version in (2, 10, 9):
        jaxenv.register(f"my/Clock-v{version}", lambda version=version: Clock(longest=version))
    assert jaxenv.make("my/clock").unwrapped.longest == 10
    assert {"my/Clock-v2", "CartPole-v1"} <= set(jaxenv.list_envs())


@pytest.mark.parametrize("factory", [Clock, "tests.support:Clock", lambda **params: Clock(**params)])
def test_a_factory_is_a_class_a_path_or_a_function(factory):
    jaxenv.register("Clock-v0", factory)
    assert jaxenv.make("Clock-v0", pay=2) == TimeLimit(Clock(pay=2), 4)


def test_registering_again_replaces_with_a_warning():
    jaxenv.register("Clock-v0", Clock)
    with pytest.warns(UserWarning, match="registered already"):
        jaxenv.register("clock-v0", lambda: Clock(pay=9))
    assert jaxenv.make("Clock-v0").unwrapped.pay == 9


def test_the_parameters_that_an_id_stands_for_give_way_to_the_users_and_go_with_a_replaced_factory():
    id = "MiniGrid-DoorKey-5x5-v0"
    assert jaxenv.make(id, size=6) == jaxenv.make("minigrid-doorkey-6x6") != jaxenv.make(id)
    with pytest.warns(UserWarning, match="registered already"):
        jaxenv.register(id, Clock)
    assert jaxenv.make(id).unwrapped == Clock()


def test_a_bad_registration_is_named():
    with pytest.raises(ValueError, match="without spaces"):
        jaxenv.register("my clock", Clock)
    with pytest.raises(TypeError, match="factory must be a class"):
        jaxenv.register("Clock-v0", Clock())
    jaxenv.register("Clock-v0", dict)
    with pytest.raises(TypeError, match=r"must return a jaxenv\.Env"):
        jaxenv.make("Clock-v0")


def test_make_vec_is_the_composition_of_public_wrappers():
    assert jaxenv.make_vec(Clock(), 3, pay=2) == Batch(AutoReset(EpisodeStats(TimeLimit(Clock(pay=2), 4))), 3)


def test_the_time_limit_is_applied_once():
    longer = jaxenv.make("CartPole-v1", max_episode_steps=900)
    assert jaxenv.make_vec(longer, 2) == jaxenv.make_vec("CartPole-v1", 2, max_episode_steps=900)
    assert jaxenv.make_vec(longer, 2, max_episode_steps=950).env.env.env == TimeLimit(longer.unwrapped, 950)
    assert jaxenv.make_vec(jaxenv.make("CartPole-v1", max_episode_steps=-1), 2).max_episode_steps is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Breakout-MinAtar", "'MinAtar/Breakout-v1' or 'MinAtar/Breakout-v0'"),
        ("breakout", "'MinAtar/Breakout-v1' or 'MinAtar/Breakout-v0'"),
        ("Catch-bsuite", "'bsuite/Catch-v0'"),
        ("deep_sea/0", "'bsuite/DeepSea-v0'"),
        ("Taxi-v3", "'Taxi-v4'"),
        ("dm_control/hopper-hopp-v0", "'dm_control/hopper-hop-v0'"),
        ("dm_control/cartpole_swingup-v0", "'dm_control/cartpole-swingup-v0'"),
        ("cartpole-swingup", "'dm_control/cartpole-swingup-v0' or 'CartPole-v1'"),
    ],
)
def test_another_librarys_id_is_answered_with_ours(typed, meant):
    with pytest.raises(ValueError, match=f"Did you mean {meant}\\?"):
        jaxenv.make(typed)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"seed": 0}, "Chance comes from the key"),
        ({"max_steps_in_episode": 9}, "The time limit is max_episode_steps"),
        ({"mapping_seed": "key"}, "mapping_seed must be an int, got a key"),
    ],
)
def test_another_librarys_keyword_is_answered_with_what_to_do(params, message):
    with pytest.raises(TypeError, match=message):
        jaxenv.make("bsuite/DeepSea-v0", **{name: key() if x == "key" else x for name, x in params.items()})


def test_a_registered_id_wins_over_another_librarys():
    jaxenv.register("gymnax:CartPole-v1", Clock)
    assert jaxenv.make("Gymnax:cartpole") == jaxenv.make("gymnax:CartPole-v1") == TimeLimit(Clock(), 4)


def test_an_unknown_id_is_answered_with_the_prefixes():
    with pytest.raises(ValueError, match="Did you mean 'gymnax:Reacher-misc'\\?"):
        jaxenv.make("gymanx:Reacher-misc")
    with pytest.raises(ValueError, match="its prefix: gymnax:, pgx:, jumanji:, brax:"):
        jaxenv.make("Reacher-misc")
    with pytest.raises(ValueError, match=r"from_envpool\('Pong-v5', num_envs\)"):
        jaxenv.make("envpool:Pong-v5")


@pytest.mark.parametrize("library", ["gymnax", "pgx", "jumanji", "brax"])
def test_a_missing_library_is_answered_with_its_extra(library, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, library, None)
    assert main(["info", f"{library}:anything"]) == 2
    assert f"[{library}]" in capsys.readouterr().err
