"""GIFs and learning curves. Users find them in `jaxenv.render`."""
