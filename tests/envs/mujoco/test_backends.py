"""Which back end a model gets, and what the two have in common."""

from pathlib import Path

import jax
import pytest

import jaxenv
from jaxenv.envs.mujoco import IDS, MujocoEnv
from tests.support import key

MODELS = Path(__file__).parent / "models"


class Task(MujocoEnv):
    xml_file = MODELS / "slider.xml"

    def reward(self, before, action, after):
        return 0.0


def with_option(option, folder):
    (file := folder / "model.xml").write_text(
        Task.xml_file.read_text().replace("<option", f"<option {option}")
    )
    return file


@pytest.mark.parametrize("id", IDS)
def test_a_built_in_task_gets_the_engine(id):
    assert jaxenv.make(id).unwrapped.chosen_backend.name == "rigid"


@pytest.mark.parametrize(
    ("option", "backend", "name", "reason"),
    [
        ("", None, "rigid", "supports all"),
        ("", "mjx", "mjx", "backend='mjx' was given"),
        ('integrator="implicitfast"', None, "mjx", "lacks IMPLICITFAST as integrator"),
        ('iterations="1"', None, "mjx", "asks for iterations below 20"),
        ('solver="PGS"', "rigid", "rigid", "backend='rigid' was given"),
    ],
)
def test_it_says_which_back_end_it_has_and_why(option, backend, name, reason, tmp_path):
    chosen = Task(xml_file=with_option(option, tmp_path), backend=backend).chosen_backend
    assert chosen.name == name
    assert reason in chosen.reason


@pytest.mark.parametrize(
    ("option", "backend", "reason"),
    [
        ('integrator="implicitfast"', "rigid", "rigid back end lacks: IMPLICITFAST"),
        ('integrator="implicit"', None, "on MJX: IMPLICIT .* rigid back end lacks IMPLICIT"),
        ('solver="PGS"', None, "on MJX: PGS .* With backend='rigid', .* to the optimum"),
        ("", "warp", "backend must be one of"),
    ],
)
def test_a_model_that_the_back_end_would_get_wrong_is_refused(option, backend, reason, tmp_path):
    with pytest.raises(ValueError, match=reason):
        Task(xml_file=with_option(option, tmp_path), backend=backend)


def test_a_field_that_only_the_engine_has_is_refused_on_mjx():
    task = type("Moving", (Task,), {"derived": ("cvel",)})
    assert jax.eval_shape(task().reset, key())[0].derived["cvel"].shape == (2, 6)
    with pytest.raises(ValueError, match=r"on the mjx back end, got \('cvel',\)"):
        task(backend="mjx")


def test_both_have_one_type_of_state():
    def types(backend):
        env = task(backend=backend)
        first = jax.eval_shape(env.reset, key())[0]
        return first, jax.eval_shape(env.step, key(), first, env.action_space.zeros())

    task = type("Reading", (Task,), {"derived": Task(backend="mjx").chosen_backend.fields})
    assert types("rigid") == types("mjx")


def test_the_engine_passes_the_checks_of_shard_map_and_mjx_says_to_turn_them_off():
    def shapes(backend, **options):
        env = jaxenv.make("InvertedPendulum-v5", backend=backend)

        def step(key):
            return env.step(key, env.reset(key)[0], env.action_space.sample(key))[1].obs

        mesh, lanes = jax.sharding.Mesh(jax.devices()[:2], "lanes"), jax.P("lanes")
        run = jax.shard_map(jax.vmap(step), mesh=mesh, in_specs=lanes, out_specs=lanes, **options)
        return jax.eval_shape(run, jax.random.split(key(), 4)).shape

    assert shapes("rigid") == shapes("mjx", check_vma=False) == (4, 4)
    with pytest.raises(TypeError, match=r"MJX's solver.*check_vma=False"):
        shapes("mjx")
