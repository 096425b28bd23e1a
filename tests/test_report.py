import re
import shutil
import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa
from conftest import missing
from matplotlib.image import imread
from tables import mixed

import dbsample

MARKUP = '</pre></title><img src=x onerror="document.title=1"><script>document.body.remove()</script>'


class Page(HTMLParser):
    """The tags of a page, and the pieces of text in each section."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.sections, self._texts = set(), set(), {}, []
        self.sections[None] = self._texts
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes).keys()
        if tag == "section":
            self._texts = self.sections[dict(attributes)["id"]] = []

    def handle_data(self, data):
        self._texts.extend(filter(None, [" ".join(data.split())]))


def reported(sample, tmp_path):
    sample.report(path := tmp_path / "r.html")
    return path.read_text(encoding="utf-8")


def marked_up():
    table = mixed(600).rename_columns({"x": MARKUP[:60]})
    return table.set_column(7, "label", pa.array([MARKUP[14:] if n % 3 else "{{ 7 * 7 }}" for n in range(600)]))


def test_shares_and_missed_categories_are_counted_over_the_whole_source(engine, tmp_path):
    table = mixed(15_000).append_column("town", pa.array([f"t{n}" if n < 5 else "city" for n in range(15_000)]))
    engine.load("t", table, "id")
    sample = dbsample.sample(
        engine.source, "t", target="label", size=90, by="label", allocation="equal", method="spread"
    )
    html = reported(sample, tmp_path)
    page = Page(html).sections
    for label, rows in Counter(table["label"].to_pylist()).items():
        place = page["classes"].index(label)
        assert page["classes"][place + 1 : place + 3] == [f"{rows / 15_000:.1%}", "33.3%"]
    missed = set(table["town"].to_pylist()) - set(sample.to_arrow()["town"].to_pylist())
    assert missed and {text for text in page["missed"] if re.fullmatch(r"t\d", text)} == missed
    assert set(table.column_names) <= set(page["columns"]) and set(sample.summary()["features"]) <= set(
        page["relevance"]
    )
    assert "all rows" in page["tree"][-1] and "evaluation" not in page
    assert sum(path.count("M") for path in re.findall(r'<path class="c\d" d="(.*?)"', html)) == 90


def test_names_and_values_stay_text_and_nothing_is_loaded(engine, tmp_path):
    engine.load("<b>t", marked_up(), "id")
    source = engine.source
    if engine.name == "postgres":
        url = sa.make_url(source)
        source = url.set(password=url.password or "s3cret-word")
    sample = dbsample.sample(source, "<b>t", target="label", size=50, method="spread")
    for html in (reported(sample, tmp_path), sample._repr_html_()):
        page = Page(html)
        assert not page.tags & {"script", "img", "link"} and not page.attributes & {"src", "href", "onerror"}
        assert {MARKUP[:60], "{{ 7 * 7 }}"} <= {text for texts in page.sections.values() for text in texts}
        assert "s3cret-word" not in html and "://" not in html


def test_the_comparison_shows_once_it_was_run(tmp_path):
    sample = dbsample.sample(mixed(600), target="label", size=150, method="spread")
    sentence = sample.evaluate(learners="tree", seeds=2)["spread"].sentence()
    assert sentence in Page(reported(sample, tmp_path)).sections["evaluation"]
    assert sentence in Page(sample._repr_html_()).sections[None]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("options", [{"where": "false"}, {"where": "n = 1"}, {"size": 9, "method": "random"}, {}])
def test_odd_columns_and_sizes(engine, tmp_path, options):
    engine.run(
        """CREATE TABLE t AS SELECT n, CAST(NULL AS INTEGER) AS nothing, 7 AS constant, ARRAY[n] AS list,
               CAST(CASE n % 9 WHEN 0 THEN 'Infinity' WHEN 1 THEN 'NaN' WHEN 2 THEN '-1e308' ELSE CAST(n AS TEXT) END
                    AS DOUBLE PRECISION) AS wild,
               CAST(CASE WHEN n = 1 THEN 'infinity' ELSE '2020-01-01' END AS DATE) AS day,
               n * INTERVAL '1 hour' AS wait, CAST(md5(CAST(n AS TEXT)) AS UUID) AS token, n / 4.0 AS part
           FROM generate_series(1, 200) AS series(n)"""
    )
    sample = dbsample.sample(engine.source, "t", **options)
    assert f"{len(sample)} of" in reported(sample, tmp_path) and "wild" in sample._repr_html_()


def test_vectors_are_drawn(engine, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(300, 8)).tolist()
    engine.load("t", {"id": np.arange(300), "v": pa.array([None, *vectors[1:]], pa.list_(pa.float32()))}, "id")
    html = reported(dbsample.sample(engine.source, "t", method="leader", size=30), tmp_path)
    [picks] = re.findall(r'<path class="c0" d="M(.*?)"', html)
    assert len(set(picks.split("M"))) == 30 and "v" in Page(html).sections["relevance"]


def test_a_wide_table_makes_a_small_page(tmp_path):
    columns = np.random.default_rng(0).normal(size=(250, 300))
    sample = dbsample.sample(pa.table({f"x{n}": column for n, column in enumerate(columns)}), size=50, method="random")
    assert len(reported(sample, tmp_path)) < 1_000_000


def test_the_command_checks_the_path_first_and_never_replaces_the_source(tmp_path):
    pq.write_table(mixed(500), source := tmp_path / "t.parquet")
    (tmp_path / "link.html").symlink_to(source)

    def run(*arguments):
        call = [sys.executable, "-m", "dbsample", "sample", source, "--size", "40", *arguments]
        return subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    refused = run("--report", "link.html", "-o", "s.csv")
    assert refused.returncode == 2 and "never replaced" in refused.stderr and not (tmp_path / "s.csv").exists()
    assert run("--report", "r.html", "--evaluate").returncode == 0
    assert {"evaluation", "columns"} <= Page((tmp_path / "r.html").read_text(encoding="utf-8")).sections.keys()
    with pytest.raises(dbsample.UsageError, match="HTML"):
        dbsample.sample(source, size=5).report(tmp_path / "s.csv")


def test_a_plain_sample_imports_no_learner_and_no_report(tmp_path):
    pq.write_table(mixed(200), source := tmp_path / "t.parquet")
    code = (
        "import sys, dbsample, dbsample.quality; dbsample.sample(sys.argv[1], size=9).to_arrow(); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code, source], capture_output=True, text=True, timeout=60, check=True
    )
    assert not {"sklearn", "pandas", "matplotlib", "jinja2"} & set(loaded.stdout.split())


def test_in_a_browser(tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or missing("chromium")
    reported(dbsample.sample(marked_up(), target="label", size=200, method="spread"), tmp_path)
    call = [browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    call += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1100,900", f"--screenshot={tmp_path / 'r.png'}"]
    done = subprocess.run([*call, "--dump-dom", (tmp_path / "r.html").as_uri()], capture_output=True, timeout=120)
    page = Page(done.stdout.decode())
    assert {"picture", "classes", "missed", "columns", "relevance", "tree"} <= page.sections.keys()
    assert MARKUP[:60] in page.sections["columns"] and not page.tags & {"script", "img"}
    red, _, blue = imread(tmp_path / "r.png")[200:600, :, :3].transpose(2, 0, 1)
    assert (blue - red > 0.4).sum() > 300 and (red - blue > 0.4).sum() > 300  # Both classes' picks are painted.
