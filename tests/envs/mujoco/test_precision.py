import jax

import jaxenv


def test_no_matrix_product_is_left_to_an_accelerators_coarse_default():
    env, key = jaxenv.make("InvertedPendulum-v5"), jax.random.key(0)

    def everything(action):
        state, timestep = env.step(key, env.reset(key)[0], action)
        return timestep, env.render(state)

    program = jax.jit(everything).lower(env.action_space.sample(key)).as_text()
    products = [line for line in program.splitlines() if "dot_general" in line]
    assert products
    assert [line for line in products if "HIGHEST" not in line] == []
