"""Adds to the site the files outside `docs/` that the pages link to. The README is its front page."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
PAGES = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
DOWNLOADS = ("LICENSE", "examples/*.py", "notebooks/*.ipynb")


def on_files(files, config):
    downloads = [path.relative_to(ROOT).as_posix() for pattern in DOWNLOADS for path in ROOT.glob(pattern)]
    for uri, source in (PAGES | {path: path for path in downloads}).items():
        files.append(File.generated(config, uri, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, page, **_):
    """Links are written for the repository. In the site, its root and `docs/` are one folder."""
    if page.file.src_uri in PAGES:
        return re.sub(r'(\]\(|src=")docs/', r"\1", markdown).replace("](CHANGELOG.md", "](changelog.md")
    to_root = "../" * page.file.src_uri.count("/")
    return markdown.replace(f"]({to_root}../", f"]({to_root}")
