"""The canvas and its colours. Users find them in `jaxenv.render`."""
