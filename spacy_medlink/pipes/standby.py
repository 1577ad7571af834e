"""`medlink_negation` on standby: switched off before `medlink_status`, until it is needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import spacy
from spacy.language import Language

NAME = "medlink_negation"
_CALLBACK = "spacy_medlink.NegationOnStandby.v1"
#: In `nlp.meta`: it has been enabled once, and from then on stays off if it is disabled.
_WAS_ENABLED = "negation_was_enabled"
#: In `nlp.meta`: the config lists it as disabled while it is on standby. Without this, loading disables it.
_IS_LISTED = "negation_standby_is_listed"


def add_standby_negation(nlp: Language) -> None:
    """Add the component, disabled. Loading with settings for it, or without `medlink_status`, enables it."""
    nlp.add_pipe(NAME)
    nlp.disable_pipe(NAME)
    nlp.meta[_IS_LISTED] = True
    nlp.config["nlp"]["after_pipeline_creation"] = {"@callbacks": _CALLBACK}


@contextmanager
def standby_unlisted(nlp: Language) -> Iterator[None]:
    """For saving: spaCy refuses `enable=[...]` for a component that the saved config lists as disabled."""
    if NAME not in nlp.disabled or nlp.meta.get(_WAS_ENABLED) or not nlp.meta.get(_IS_LISTED):
        yield
        return
    nlp.enable_pipe(NAME)
    del nlp.meta[_IS_LISTED]
    try:
        yield
    finally:
        nlp.disable_pipe(NAME)
        nlp.meta[_IS_LISTED] = True


def leave_standby(nlp: Language, name: str) -> None:
    """A component that replaces a disabled one is meant to run, but spaCy would keep its name disabled."""
    if name not in nlp.component_names:
        nlp._disabled.discard(name)


@spacy.registry.callbacks(_CALLBACK)
def make_callback() -> Callable[[Language], Language]:
    """What spaCy calls when it has loaded a pipeline with a component on standby."""
    return _enable_if_needed


def _is_needed(nlp: Language) -> bool:
    settings = nlp.get_pipe_config(NAME)
    has_status = any(nlp.get_pipe_meta(name).factory == "medlink_status" for name in nlp.pipe_names)
    return bool(settings.get("terms") or settings.get("spans_key")) or not has_status


def _enable_if_needed(nlp: Language) -> Language:
    was_listed = bool(nlp.meta.get(_IS_LISTED))
    nlp.meta[_IS_LISTED] = True
    # If it is otherwise than it was saved on standby, a user has chosen so.
    is_on_standby = NAME in (nlp.disabled if was_listed else nlp.pipe_names)
    if not is_on_standby or nlp.meta.get(_WAS_ENABLED):
        return nlp
    if _is_needed(nlp):
        nlp.enable_pipe(NAME)
        nlp.meta[_WAS_ENABLED] = True
    else:
        nlp.disable_pipe(NAME)
    return nlp
