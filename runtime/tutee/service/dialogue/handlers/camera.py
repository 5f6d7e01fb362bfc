"""Sentences for the camera: showing it things and the empty table, and calibrating it."""

from collections.abc import Callable
from dataclasses import dataclass

from tutee.protocol.methods import MotionToken
from tutee.service.camera.wiring import CameraLayer
from tutee.service.dialogue.new_names import NewNames
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.turn import Origin, Response
from tutee.speech.language import Intent, intents


@dataclass
class CameraHandler:
    asking: DialogueQuestions
    naming: NewNames
    end_guiding: Callable[[MotionToken], None]
    camera: CameraLayer

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        match intent:
            case intents.ShowThing(name):
                shown = await self.camera.lessons.learn(name)
                if shown.views == 1:
                    self.naming.note_new(name, "thing", origin)
                return Response(shown.text)
            case intents.ShowTable():
                await self.camera.lessons.learn_table()
                return self.asking.reply("table_known")
            case intents.CalibrateCamera():
                self.end_guiding(origin.token)
                started = await self.camera.calibrator.start(token=origin.token)
                return self.asking.about_run(started, "okay")
        return None
