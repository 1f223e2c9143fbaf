"""An encoder's stored arrays, its module and its runner."""

from typing import Any

from ..formats.arrays import Arrays, Description
from ..formats.subwords import from_hugging_face, is_convertible
from ..runtime.weights import Weights
from .shim import ModuleShim, Stored


class EncoderShim(ModuleShim):
    kind = "encoder"

    def __init__(
        self, int8: bool, frozen: bool, frozen_layers: int, frozen_table: bool = True
    ) -> None:
        super().__init__()
        self.int8, self.freezing = int8, (frozen, frozen_layers, frozen_table)

    @property
    def width(self) -> int:
        if self._model is not None:
            return self._model.width
        description = self.stored[0]
        if borrowed := description.get("hugging_face"):
            # Models name their width variously, so one that the runtime lacks is asked itself.
            return borrowed["config"].get("hidden_size") or self._own_module().width
        return description.get("subwords", description)["sizes"]["width"]

    @property
    def reads_tags(self) -> bool:
        if self._model is not None:
            return self._model.reads_tags
        return self.stored[0].get("sizes", {}).get("tag_width", 0) > 0

    def frozen(self, encoder: Any) -> Any:
        """Return the encoder, with as much of a borrowed one frozen as the config says."""
        if encoder.borrowed is not None:
            encoder.freeze(*self.freezing)
        return encoder

    def export(self, module: Any) -> Stored:
        from ..nn.storage import export_encoder

        return export_encoder(module)

    def build_module(self, description: Description, arrays: Arrays) -> Any:
        from ..nn.storage import import_encoder

        return self.frozen(import_encoder(description, arrays))

    def build_runner(self, description: Description, arrays: Arrays) -> Any:
        if "sizes" in description:
            from ..runtime.word_encoder import WordEncoderRunner

            return WordEncoderRunner(description, Weights(arrays), self.int8)
        from ..runtime.subword_encoder import SubwordEncoderRunner

        if (borrowed := description.get("hugging_face")) is None:
            return SubwordEncoderRunner(description, Weights(arrays), self.int8)
        if not is_convertible(borrowed["config"]):
            return None
        # Such a model has always predicted in float32.
        description, arrays = from_hugging_face(borrowed, arrays)
        return SubwordEncoderRunner(description, Weights(arrays), int8=False)
