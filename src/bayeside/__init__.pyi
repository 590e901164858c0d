from . import network as network
from . import structure as structure
from . import trajectories as trajectories
from .core.errors import DataError as DataError
from .core.errors import ImpossibleEvidenceError as ImpossibleEvidenceError
from .core.errors import LimitError as LimitError
from .core.messages import Message as Message
from .core.parallel import cluster as cluster
from .study import Study as Study
from .workflows.classifier import RiskClassifier as RiskClassifier
from .workflows.cohort import cohort as cohort
from .workflows.combine import combine as combine
from .workflows.demo import demo as demo
from .workflows.experts import experts as experts
from .workflows.export import export as export
from .workflows.init import init as init
from .workflows.literature import literature as literature
from .workflows.model import Model as Model
from .workflows.model import load as load
from .workflows.results import Results as Results
from .workflows.template import template as template
from .workflows.timeline import timeline as timeline
from .workflows.update import update as update
from .workflows.validate import validate as validate

__version__: str
