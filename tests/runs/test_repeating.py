"""Every kind of run's config survives TOML and its printed command."""

import shlex
import tempfile
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from typer.testing import CliRunner

from domainlock.command import reports, verbs
from domainlock.command.main import cli
from domainlock.data.naming import BUILT_IN
from domainlock.errors import ConfigError
from domainlock.pipelines.audit.config import AuditConfig
from domainlock.runs.repeating import as_command, as_toml
from domainlock.runs.stored import KINDS

names = st.text(st.sampled_from("ab ,='\"\\{-é猫$"), min_size=1, max_size=6).filter(str.strip)
domains = st.sampled_from(list(BUILT_IN)) | names.map(lambda name: f"/data/{name}")
some_domains, some_names = st.lists(domains, min_size=1, max_size=2), st.lists(names, min_size=1, max_size=3)
SPECIAL = {
    **dict.fromkeys(("source", "unauthorized", "evaluate_on"), some_domains),
    **dict.fromkeys(("vendor", "model", "weights"), names.map(lambda name: f"/models/{name}")),
    "target": domains,
    "known": some_names,
    "unknown": some_names | st.just([]),
    "rename": st.dictionaries(names, names, max_size=2),
    "attacks": st.sampled_from([["shot"], ["relabel", "shot"]]),
    "backbone": st.sampled_from(["resnet18", "convnext_tiny"]),
    "split": st.sampled_from(["digits", "visda"]),
}


def values_of(name, field):
    if name in SPECIAL:
        return SPECIAL[name]
    if get_origin(field.annotation) is Literal:
        return st.sampled_from(get_args(field.annotation))
    kind = field.annotation
    while get_args(kind):  # Optional, or annotated.
        kind = get_args(kind)[0]
    return {bool: st.booleans(), int: st.integers(16, 20), float: st.floats(1e-9, 0.5)}[kind]


@st.composite
def configs(draw, kind):
    config_type = KINDS[kind].type_of("config")
    method = draw(st.sampled_from(list(config_type.methods.values()))) if kind != "audit" else None
    fields = config_type.model_fields | (method.model_fields if method else {})
    aside = ("method", "device", "attack_settings")
    values = {name: values_of(name, field) for name, field in fields.items() if name not in aside}
    values |= {} if method else {"shot.pseudo_label_weight": st.just("0.5")}
    needed = {
        name: values.pop(name) for name in ("source", "unauthorized", "vendor", "target", "model") if name in values
    }
    try:
        return config_type.from_settings(
            draw(st.fixed_dictionaries(needed, optional=values)) | {"method": method and method.name}
        )
    except ConfigError:
        reject()


def config_of_command(words):
    """What the real command line would start."""
    started = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(verbs, "start_run", lambda config, out: started.append(config))
        patch.setattr(
            verbs,
            "start_audit",
            lambda model, given, _: started.append(AuditConfig.from_settings(given | {"model": model})),
        )
        patch.setattr(reports, "follow_and_report", lambda *_: None)
        ended = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert ended.exit_code == 0, ended.output
    return started[0]


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"import"}))
@given(data=st.data())
def test_a_config_survives_toml_and_its_command(kind, data):
    config = data.draw(configs(kind))
    with tempfile.TemporaryDirectory() as folder:
        KINDS[kind](Path(folder)).write_config("id", config)
        run = KINDS[kind](Path(folder))
        (file := Path(folder, "run.toml")).write_text(as_toml(run), "utf-8")
        argument = [getattr(config, key) for key in ("vendor", "model") if hasattr(config, key)]
        assert config_of_command([kind, *argument, "--config", str(file)]) == config
        assert config_of_command(shlex.split(as_command(run))[1:]) == config
