"""The settings of `medlink build` and `medlink train`, read from a config file."""

from pydantic import Field

from ..linking.settings import LinkerSettings, Section


class AdaptationSettings(Section):
    steps: int = Field(500, ge=0)
    epochs: int = Field(3, ge=1)
    batch_size: int = Field(128, ge=4)
    learn_rate: float = Field(2e-4, gt=0)
