"""A mistake is named by file, line and key."""

import random
import tomllib
from pathlib import Path

import jsonschema
import pytest

from codesplash.config.fields import settings
from codesplash.config.files import line_of
from codesplash.config.managed import Managed
from codesplash.config.reference import with_reference

KEY = "sk-ant-api03-" + "a1" * 20
PROVIDER = '[providers.mine]\nbaseUrl = "http://127.0.0.1:1"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("# [x]\n[tui]\nvim = yes", "line 3: tui.vim: Invalid value"),
        ('[permissions]\ndeny = [\n"glob",\n\n', "line 2: permissions.deny: "),
        ('theme = """\n[tui]\n"""\n[tui]\n\nmouse = 3', "line 6: tui.mouse: should be 'auto', 'on' or 'off'"),
        (
            "tui = {vim = true, notificationIdleMs = 60001}",
            "line 1: tui.notificationIdleMs: should be a whole number, ≥ 0, ≤ 60,000",
        ),
        ('[permissions]\ndeny = "bash"', "line 2: permissions.deny: should be an array"),
        ('[permissions]\n\nask = ["Bash("]', "line 3: permissions.ask: Bad permission rule"),
        (
            '[permissions]\ndeni = ["bash"]',
            "line 2: permissions.deni: there is no such setting. Did you mean permissions.deny?",
        ),
        ('[Permissions]\ndeny = ["bash"]', "Did you mean permissions?"),
        ('deny = ["bash"]', "Did you mean permissions.deny?"),
        (
            PROVIDER + '[[providers.mine.models]]\nid = "a"\n[[providers.mine.models]]\nid = 2',
            "line 6: providers.mine.models[1].id",
        ),
        (PROVIDER + "[providers.other]\nrequiresKey = false", "line 3: providers.other: other needs a baseUrl"),
        (PROVIDER + '[providers.mine.models]\nid = "a"', "line 3: providers.mine.models: should be an array of tables"),
        ('[agents.definitions.a]\nmcp.onyl = ["b"]', "Did you mean agents.definitions.a.mcp.only?"),
        ("[agents.definitions.a]\nmcp = {}", "line 2: agents.definitions.a.mcp: needs `only` or `except`"),
        ("\n[profiles.unused.tui]\nvim = 7", "line 3: profiles.unused.tui.vim"),
        (
            '[profiles.a]\nextends = "b"\n[profiles.b]\nextends = "a"',
            "line 4: profiles.b.extends: profiles extend each other in a cycle: a → b → a",
        ),
        ('[profiles.a]\nextends = ["b"]', "line 2: profiles.a.extends: there is no profile"),
        ("profiles.a = 1", "line 1: profiles.a: should be a table"),
        ('\ntheme = "drak"', "line 2: theme: There is no theme"),
        ('codesplash.fallbackModel = "gpt5.1"', "Did you mean gpt-5.1?"),
        (b"\n# gr\xfcn", "line 2: this is not UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: repr(text[:25]),
)
def test_an_error_names_its_place(agent, inside, text, said):
    agent.config.write("config.toml", text)
    done = inside("config", "validate")
    assert (done.returncode, "config.toml" in done.stderr, said in done.stderr) == (2, True, True), done.stderr


def test_a_setting_that_is_a_word_or_a_table_has_the_keys_of_its_table(agent, inside):
    for key, value in (("agents.definitions.a.mcp", "all"), ("agents.definitions.b.mcp.only", '["x"]')):
        assert inside("config", "set", key, value).returncode == 0
        assert inside("config", "get", key).stdout == f"{value}\n"
    agent.configure('[agents.definitions.c.mcp]\nonly = ["x"]\nexept = ["y"]')
    assert "Did you mean agents.definitions.c.mcp.except?" in inside("config", "validate", "--strict-config").stderr


def test_a_misspelt_key_gets_a_guess_and_is_an_error_only_when_strict(agent):
    agent.configure("[codesplash]\nmax_retries = 1")
    said = "line 2: codesplash.max_retries: there is no such setting. Did you mean codesplash.maxRetries?"
    runs = [agent.cli("run", "-p", "go", *flags) for flags in ((), ("--strict-config",))]
    assert [(done.returncode, said in done.stderr) for done in runs] == [(0, True), (2, True)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PROVIDER + 'key = "hunter2"\nkeyEnvVar = "OTHER"', "line 3: providers.mine.key: keys do not belong"),
        (PROVIDER + 'api_key = "hunter2"\nkeyEnvVar = "OTHER"', "set OTHER"),
        ('[profiles.unused.providers.mine]\napiKey = "hunter2"', "MINE_API_KEY"),
        ('OPENAI_API_KEY = "hunter2"', "codesplash login"),
        (f'[notes]\nlist = ["{KEY}"]', "line 2: notes.list[0]"),
        (PROVIDER + 'headers.Authorization = "Basic hunter2"', "envHeaders"),
        (f"apiKey = {KEY}", "line 1: apiKey"),
        (f"{KEY} = 1\n{KEY} = 2", "line 2"),
    ],
    ids=lambda text: repr(text[-25:]),
)
def test_a_key_is_refused_and_never_printed(agent, inside, text, said):
    agent.configure(text)
    done = inside("config", "explain")
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
    assert "hunter2" not in done.stdout + done.stderr and KEY not in done.stdout + done.stderr


@pytest.mark.parametrize("seed", range(20))
def test_the_line_of_any_key_is_found(seed):
    choose = random.Random(seed).choice
    values = [
        "1",
        '"a # ] b"',
        "'[x]'",
        '[\n1, # "\n2]',
        '"""\nk = "1"\n[t]\n"""',
        "'''\n[[u]]'''",
        '{a = "}"}',
        '"\\""',
    ]
    text, lines = "", {}
    for table in range(4):
        text += choose(["", "\n", "# it's [not] = this\n"]) + choose([f"[t{table}]\n", f'  [ "t{table}" ] # x\n'])
        for name in range(3):
            lines[f"t{table}", f"k{name}"] = text.count("\n") + 1
            text += choose([f"k{name}", f"  'k{name}' "]) + f"= {choose(values)}\n"
    assert len(tomllib.loads(text)) == 4
    assert {key: line_of(text, key) for key in lines} == lines


def test_the_schema_takes_what_we_take_and_refuses_a_wrong_type(inside):
    schema = inside.json("config", "schema")
    jsonschema.validate(tomllib.loads(PROVIDER + '[profiles.a]\nextends = "b"\ntui.vim = true'), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"profiles": {"a": {"tui": {"mouse": "sideways"}}}}, schema)


def test_the_reference_is_current_and_describes_every_setting():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    assert page == with_reference(page), "run scripts/update-reference"
    assert [each.name for each in (*settings(), *settings(Managed)) if not each.description] == []
