"""Entity linking for clinical and biomedical text, as spaCy components.

The public interface is the factories (`medlink` and `medlink_*`), the `medlink` command,
`spark.link_notes` and the names below. The other submodules are internal.
"""

from .about import __version__
from .errors import MedlinkError

__all__ = ["MedlinkError", "__version__"]
