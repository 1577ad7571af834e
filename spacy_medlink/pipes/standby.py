"""`medlink_negation` on standby: switched off before `medlink_status`, until a user asks for it."""

from collections.abc import Callable

import spacy
from spacy.language import Language

NAME = "medlink_negation"
_CALLBACK = "spacy_medlink.NegationOnStandby.v1"
#: In `nlp.meta`: it has been enabled once, and from then on stays off if it is disabled.
_WAS_ENABLED = "negation_was_enabled"


def add_standby_negation(nlp: Language) -> None:
    """Add the component, disabled. Loading the pipeline with other settings for it enables it."""
    nlp.add_pipe(NAME)
    nlp.disable_pipe(NAME)
    nlp.config["nlp"]["after_pipeline_creation"] = {"@callbacks": _CALLBACK}


def leave_standby(nlp: Language, name: str) -> None:
    """A component that replaces a disabled one is meant to run, but spaCy would keep its name disabled."""
    if name not in nlp.component_names:
        nlp._disabled.discard(name)


@spacy.registry.callbacks(_CALLBACK)
def make_callback() -> Callable[[Language], Language]:
    """What spaCy calls when it has loaded a pipeline with a component on standby."""
    return _enable_if_configured


def _enable_if_configured(nlp: Language) -> Language:
    if NAME not in nlp.disabled or nlp.meta.get(_WAS_ENABLED):
        return nlp
    settings = nlp.get_pipe_config(NAME)
    if settings.get("terms") or settings.get("spans_key"):
        nlp.enable_pipe(NAME)
        nlp.meta[_WAS_ENABLED] = True
    return nlp
