"""Builds the service's lowest layer."""

from dataclasses import dataclass, field

from tutee.config.folders import Folders
from tutee.config.settings import Settings
from tutee.processes.supervisor import Supervisor
from tutee.protocol.methods import Method, methods_of
from tutee.service.core.background import Background
from tutee.service.core.events import Events
from tutee.service.core.questions import Questions
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers


@dataclass(frozen=True)
class Core:
    """For each layer's `build`, which hands its classes only the parts that they need."""

    settings: Settings
    folders: Folders
    events: Events
    background: Background
    storage: Storage
    supervisor: Supervisor
    questions: Questions
    teachers: Teachers
    methods: dict[str, Method] = field(default_factory=dict)

    def expose(self, *owners: object) -> None:
        """Puts every `@method` of these objects on the wire."""
        methods = methods_of(owners)
        if taken := methods.keys() & self.methods.keys():
            raise ValueError(f"Two methods are called {min(taken)}")
        self.methods.update(methods)


def build(
    settings: Settings, folders: Folders, events: Events, storage: Storage, supervisor: Supervisor
) -> Core:
    background = Background()
    questions, teachers = Questions(events, background), Teachers(events)
    core = Core(settings, folders, events, background, storage, supervisor, questions, teachers)
    core.expose(questions, teachers)
    return core
