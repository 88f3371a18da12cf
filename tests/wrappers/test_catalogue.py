"""What holds for every built-in episode wrapper."""

import copy
import functools
import operator
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

import jaxenv
from jaxenv import spaces
from jaxenv import wrappers as w
from tests.support import Clock, Duet, key
from tests.wrappers.twins import Masked, Mixed, Painted, Steered

SWAP = functools.partial(jnp.roll, shift=1)


def squash(reward):
    return jnp.tanh(reward)


def draw_reach(widest, key):
    return {"reach": jax.random.uniform(key, minval=1, maxval=widest)}


def continuous(number=1):
    """Every traced parameter of a wrapper depends on `number`."""
    env = w.DomainRandomization(
        w.RescaleAction(Steered(), -number, [1, 2]), Partial(draw_reach, 2.0 * number)
    )
    env = w.TransformAction(env, SWAP)
    env = w.StickyAction(w.RepeatAction(w.ClipAction(env), 2), 0.25 / number, (1, 2))
    env = w.TransformObservation(env, Partial(operator.add, np.ones(4) * number))
    env = w.FrameStackObservation(env, 2, padding_type=np.full(4, number))
    env = w.ClipReward(w.ScaleReward(w.TransformReward(env, squash), number), None, number)
    return w.FlattenObservation(w.PreviousActionObservation(w.TimeAwareObservation(env, False, True), False))


def masked():
    env = w.AddRenderObservation(w.Checked(Masked()), render_only=False, shape=(3, 3), grayscale=True)
    env = w.FrameStackObservation(w.OneHotObservation(w.RepeatAction(env, 2)), 2, padding_type="zero")
    return w.TimeAwareObservation(w.DomainRandomization(env, lambda key: {"pay": jax.random.normal(key)}))


@pytest.mark.slow
@pytest.mark.parametrize(
    "env", [lambda: jaxenv.make_vec(continuous(), 2), masked], ids=["continuous", "masked"]
)
def test_stacks_of_every_wrapper_conform(env):
    jaxenv.check_env(env(), num_steps=32)


def test_types_are_the_same_with_x64_on():
    def types(env):
        state, _ = jax.eval_shape(env.reset, key())
        return jax.eval_shape(lambda state: env.step(key(), state, env.action_space.zeros()), state)

    narrow = types(continuous())
    with jax.enable_x64(True):
        assert types(continuous()) == narrow


def test_wrappers_hash_pickle_and_copy():
    env = continuous()
    assert copy.deepcopy(env) == env != env.with_params(scale=3)
    assert hash(copy.deepcopy(env)) == hash(env)
    restored = pickle.loads(pickle.dumps(env))
    assert (repr(restored), restored.observation_space) == (repr(env), env.observation_space)
    plain = w.FrameStackObservation(w.TransformReward(Clock(), np.sign), 2)
    assert pickle.loads(pickle.dumps(plain)) == plain
    assert plain.padding_type == "reset"


def test_new_traced_values_need_no_new_trace():
    traces = []
    program = jax.jit(lambda env: traces.append(env))
    env = continuous(1)
    other = continuous(2.0).with_params(pay=3)
    program(env)
    program(other)
    assert len(traces) == 1


def test_the_contracts_names_are_the_same_classes():
    assert (w.FrameStack, w.ActionRepeat, w.StickyActions, w.PixelObservation) == (
        w.FrameStackObservation,
        w.RepeatAction,
        w.StickyAction,
        w.AddRenderObservation,
    )


class Hosted(Clock):
    pure = False


class Floaty(Clock):
    def render(self, state):
        return jnp.zeros((2, 2, 3))


class Stepped(Clock):
    action_space = spaces.Box(0, 5, (), np.int32)


def randomized(**params):
    return w.DomainRandomization(Clock(), lambda key: params)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: w.FrameStack(Clock(), 0), ValueError, "stack_size must be at least 1"),
        (lambda: w.FrameStack(Clock(), 2, padding_type="zeros"), ValueError, "'reset', 'zero' or an obs"),
        (lambda: w.FrameStack(Clock(), 2, padding_type=[0]), ValueError, r"padding_type must have shape \(4"),
        (lambda: w.FrameStack(Clock(), 2, padding_type=-np.ones(4)), ValueError, "padding_type lies outside"),
        (lambda: w.FrameStack(jaxenv.make_vec(Clock(), 2), 2), TypeError, "works on one episode"),
        (lambda: w.RepeatAction(Clock(), 0), ValueError, "num_repeats must be at least 1"),
        (lambda: w.RepeatAction(Hosted(), 2), TypeError, "needs a pure environment"),
        (lambda: w.StickyAction(Clock(), 1), ValueError, "probability must be below 1"),
        (lambda: w.StickyAction(Clock(), -0.1), ValueError, "probability must be at least 0"),
        (lambda: w.StickyAction(Clock(), 0.5, 0), ValueError, "duration must be at least 1"),
        (lambda: w.StickyAction(Clock(), 0.5, (3, 2)), ValueError, r"a pair \(shortest, longest\)"),
        (lambda: w.OneHotObservation(Clock()), TypeError, "no Discrete or MultiDiscrete"),
        (lambda: w.TimeAwareObservation(Mixed(), dict_time_key="tag"), ValueError, "another dict_time_key"),
        (lambda: w.PreviousActionObservation(Mixed(), dict_action_key="tag"), ValueError, "dict_action_key"),
        (lambda: w.ClipAction(Clock()), TypeError, "needs a Box of actions, got Discrete"),
        (lambda: w.RescaleAction(Stepped(), 0, 1), TypeError, "needs actions that are floats"),
        (lambda: w.RescaleAction(Steered(), 1, 1), ValueError, "must be below max_action"),
        (lambda: w.RescaleAction(Steered(), [0, 0, 0], 1), ValueError, r"min_action has shape \(3,\)"),
        (lambda: w.RescaleAction(w.ClipAction(Steered()), 0, 1), ValueError, "must be infinite exactly"),
        (lambda: w.ClipReward(Clock()), ValueError, "needs min_reward, max_reward or both"),
        (lambda: w.ClipReward(Clock(), 1, 0), ValueError, "must not exceed max_reward"),
        (lambda: w.ClipReward(Duet(), [0, 0, 0]), ValueError, r"does not broadcast to \(2,\)"),
        (lambda: w.ScaleReward(Clock(), np.inf), ValueError, "scale must be a finite number"),
        (lambda: w.TransformReward(Clock(), 2), TypeError, "func must be a function, got 2"),
        (lambda: w.TransformReward(Clock(), lambda reward: None), TypeError, "must return the new reward"),
        (lambda: w.TransformObservation(Clock(), jnp.sum), ValueError, "as observation_space"),
        (lambda: w.TransformObservation(Clock(), abs, (4,)), TypeError, "must be from jaxenv.spaces"),
        (lambda: w.TransformAction(Clock(), jnp.sin), TypeError, "result of func must be of an integer"),
        (lambda: w.PixelObservation(Clock()), NotImplementedError, "Clock does not define render"),
        (lambda: w.PixelObservation(Floaty()), TypeError, r"uint8 array .* got float32\[2, 2, 3\]"),
        (lambda: w.PixelObservation(Painted(), shape=84), ValueError, r"must be \(height, width\)"),
        (lambda: w.PixelObservation(Painted(), False, "state"), ValueError, "another render_key"),
        (lambda: w.DomainRandomization(Clock(), lambda key: 1.0), TypeError, "must return a dict"),
        (lambda: randomized(pai=1.0), TypeError, "no parameter 'pai'. Did you mean 'pay'"),
        (lambda: randomized(longest=3), TypeError, "cannot draw Clock.longest, which is static"),
        (lambda: randomized(pay=np.ones(3)), ValueError, "pay must be a single value"),
        (lambda: randomized(pay=1.0).with_params(pay=2), ValueError, "draws pay for each episode"),
    ],
)
def test_bad_input_is_refused_with_its_cause(build, error, message):
    with pytest.raises(error, match=message):
        jax.eval_shape(build().reset, key())
