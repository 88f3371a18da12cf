site_name: jaxenv
site_description: Fast, faithful reinforcement-learning environments in pure JAX
strict: true
use_directory_urls: false # so that the site also opens from disk; only its search needs `mkdocs serve`
exclude_docs: |
  catalogue/*.py
  pictures/*.py
  site_tools/*.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [docs/site_tools/hooks.py]
extra_css: [site_tools/style.css]

theme:
  name: material
  font: false # the site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site_tools/api.py]
            filters: ["!^_"]
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
            line_length: 100

nav:
  - Home: index.md
  - Guide:
      - Running:
          - guide/episodes.md
          - guide/environments.md
          - guide/rollouts.md
          - guide/wrappers.md
          - guide/tasks.md
          - guide/training.md
          - guide/experiments.md
          - guide/multi-agent.md
          - guide/self-play.md
          - guide/devices.md
          - guide/accelerators.md
          - guide/faults.md
      - Data:
          - guide/spaces.md
          - guide/variable-size.md
          - guide/info-and-views.md
          - guide/tables.md
          - guide/pictures.md
          - guide/saving.md
      - Writing your own:
          - guide/writing-an-environment.md
          - guide/fast-environments.md
          - guide/profiling.md
          - guide/writing-a-wrapper.md
          - guide/your-own-learner.md
  - Families:
      - Catalogue:
          - All ids: catalogue/README.md
          - Classic control: catalogue/classic-control.md
          - Box2D: catalogue/box2d.md
          - MuJoCo: catalogue/mujoco.md
          - DM Control: catalogue/dm-control.md
          - Craftax: catalogue/craftax.md
          - Toy text: catalogue/toy-text.md
          - MinAtar: catalogue/minatar.md
          - bsuite: catalogue/bsuite.md
          - MiniGrid: catalogue/minigrid.md
          - Particles (MPE): catalogue/mpe.md
          - SMAX: catalogue/smax.md
          - Overcooked: catalogue/overcooked.md
          - Hanabi: catalogue/hanabi.md
          - Warehouse (RWARE): catalogue/rware.md
          - Foraging (LBF): catalogue/foraging.md
          - Games: catalogue/games.md
          - Arcade: catalogue/arcade.md
          - Compiler: catalogue/compiler.md
          - Combinatorial: catalogue/combinatorial.md
      - In depth:
          - families/parity.md
          - families/lunar-lander.md
          - families/mujoco.md
          - families/dm-control.md
          - families/craftax.md
          - families/multi-agent.md
          - families/minigrid.md
          - families/pass-ordering.md
          - families/tsp.md
  - Other libraries:
      - Overview: interop/README.md
      - interop/coming-from-gymnax.md
      - interop/gymnasium.md
      - interop/sb3.md
      - interop/rllib.md
      - interop/torchrl.md
      - interop/pettingzoo.md
      - interop/dm-env.md
      - interop/envpool.md
      - interop/minari.md
      - interop/gymnax.md
      - interop/pgx.md
      - interop/jumanji.md
      - interop/brax.md
      - interop/craftax.md
      - interop/jaxmarl.md
      - interop/xminigrid.md
      - interop/navix.md
      - interop/playground.md
      - interop/host-side.md
  - Reference:
      - API:
          - Overview: reference/api/README.md
          - reference/api/jaxenv.md
          - reference/api/spaces.md
          - reference/api/wrappers.md
          - reference/api/agents.md
          - reference/api/render.md
          - reference/api/interop.md
          - reference/api/faults.md
          - reference/api/validate.md
          - reference/api/ops.md
          - reference/api/masks.md
          - reference/api/random.md
          - reference/api/fastmath.md
          - reference/api/mujoco.md
      - reference/command-line.md
      - reference/performance.md
      - development.md
      - Changelog: changelog.md
