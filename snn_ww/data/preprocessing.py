"""The form of a model's images, learned from its training set and applied to all it sees."""

import warnings
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field

from snn_ww.data import geometry
from snn_ww.data.arrays import Shape, as_shape
from snn_ww.data.channels import colour_to_unit, in_channels, negative, to_channels
from snn_ww.data.images import SEVERAL, Images, LazyImages, Picture, Prepared
from snn_ww.data.pixels import Levels, invert, to_unit
from snn_ww.data.reader import as_images, training_images
from snn_ww.parameters.bounds import Channels, ImageSide, PreprocessingMode
from snn_ww.support import limits
from snn_ww.support.values import Value

Share = Annotated[float, Field(gt=0, le=1)]


def _ascending(levels: Levels) -> Levels:
    if levels[0] >= levels[1]:
        raise ValueError("have black below white")
    return levels


class Preprocessing(Value):
    """Brings any picture into the form of a model's training images.

    Parameters
    ----------
    shape
        The height and width that the model works on.
    framing
        "margin": objects lie inside a plain background, like MNIST's. "edge": they lie on a plain
        background and reach the frame, like Fashion-MNIST's. In both, a drawing's background is
        removed and its object made bright. "full": pictures fill the frame and are only resized.
    box
        The share of the frame to which the object in an image of another size is scaled, before
        it is centred. None keeps its place and size in the frame.
    stroke
        The width, as a share of the object's size, to which much thinner strokes are thickened.
        With it, an object of another size than `box` is scaled in a drawing of `shape` as well.
    levels
        The values of black and white in the training arrays. None stands for bytes or 0..1.
    dark_ink
        Whether the training objects are darker than their background. Arrays are then inverted.
    paper
        The grey level in 0..1 that the training background and its grain stay below, after any
        inversion. In arrays it becomes 0.
    composite
        Whether the training drawings are themselves boxes, or several figures side by side.
    mode
        "auto": an array of `shape` is a stimulus, which gets only the training set's scale and
        polarity, while files and images of another size are drawings, which are cleaned and
        centred. "none": every image is a stimulus. "drawing": every image is a drawing.
    channels
        The values at each pixel: 1 for grey, 3 for RGB, or any other number.
    """

    shape: tuple[ImageSide, ImageSide]
    framing: Literal["margin", "edge", "full"] = "full"
    box: Share | None = None
    stroke: Share | None = None
    levels: Annotated[Levels, AfterValidator(_ascending)] | None = None
    dark_ink: bool = False
    paper: Annotated[float, Field(ge=0, lt=1)] = 0.0
    composite: bool = False
    mode: PreprocessingMode = "auto"
    channels: Channels = 1

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of an image as the network receives it: `shape`, and then any several `channels`."""
        return self.shape if self.channels == 1 else (*self.shape, self.channels)

    @classmethod
    def learn(
        cls,
        images: Any,
        image_shape: Sequence[int] | None = None,
        mode: PreprocessingMode = "auto",
        channels: int | None = None,
        photo_side: int | None = None,
    ) -> "Preprocessing":
        """Return the preprocessing for training `images`, from any source that `read_images` takes.

        `image_shape` sets the working size, and is the shape of flat images. `channels` is 1 for
        grey and 3 for colour. By default, colour is kept if it varies beyond ink and paper.
        With a `photo_side` they are photographs, which are only scaled down to at most that side.
        """
        from snn_ww.data.survey import survey

        shape = None if image_shape is None else _working_shape(image_shape)
        images = training_images(images, shape)
        learned = cls(**survey(images, shape, mode != "none", channels, photo_side), mode=mode)
        if mode == "auto" and learned.framing == "margin" and learned._is_stimulus(images[0]):
            shown = learned.apply_with_notes(images[:: len(images) // 32 + 1])[0]
            if np.mean(geometry.border(learned._brightest(shown)) > 0) > 0.1:
                warnings.warn(
                    "the training arrays have a grainy or uneven background, which the network "
                    'takes for ink: set preprocess="drawing" to have it removed, or '
                    'preprocess="none" if this is intended',
                    stacklevel=2,
                )
        return learned

    def open(self, X: Any) -> Images:
        """Return the images of any source that `read_images` takes, to be sliced for `apply`."""
        is_one = isinstance(X, Picture) or (
            self.channels > 1 and getattr(X, "shape", ()) == self.input_shape
        )
        images = as_images([X] if is_one else X, self.shape)
        images = np.asarray(images).view(Prepared) if isinstance(X, Prepared) else images
        return in_channels(images, self.channels)

    def apply(self, images: Images) -> np.ndarray:
        """Return opened images, or a slice of them, as float32 (n, *input_shape) in 0..1.

        Each image's result depends on that image alone. The result, or a slice of it, passes
        through a model unchanged. A picture of several figures comes out blank, with a warning.
        """
        pixels, notes = self.apply_with_notes(images)
        if SEVERAL in notes:
            warnings.warn(
                "a picture holds several figures side by side, so it gets no class: "
                "cut it into one picture for each figure",
                stacklevel=2,
            )
        return pixels

    def apply_with_notes(self, images: Images) -> tuple[np.ndarray, list[str]]:
        """Return what `apply` does, and for each image a few words on what was done to it."""
        is_stack = isinstance(images, np.ndarray) and images.shape[1:] == self.input_shape
        is_empty = isinstance(images, np.ndarray | list) and len(images) == 0
        if not (is_stack or is_empty or isinstance(images, LazyImages)):
            images = self.open(images)
        if isinstance(images, np.ndarray) and images.shape[1:] == self.input_shape:
            if isinstance(images, Prepared):
                pixels = np.clip(images, 0, 1, dtype=np.float32)
                return pixels.view(Prepared), ["none"] * len(images)
            if self.mode != "drawing":
                pixels = self._stimuli(self._to_unit(images))
                note = "inverted" if self.dark_ink else "none"
                return pixels.view(Prepared), [note] * len(images)
        pixels, notes = np.zeros((len(images), *self.input_shape), np.float32), []
        for index, image in enumerate(images):
            pixels[index], steps = self._one(to_channels(image, self.channels))
            notes.append("; ".join(steps) or "none")
        return pixels.view(Prepared), notes

    def _to_unit(self, images: np.ndarray) -> np.ndarray:
        return (to_unit if self.channels == 1 else colour_to_unit)(images, self.levels)

    def _brightest(self, images: np.ndarray) -> np.ndarray:
        """Return the highest channel of each pixel."""
        return images if self.channels == 1 else images.max(axis=-1)

    def _is_stimulus(self, image: np.ndarray) -> bool:
        if self.mode == "auto":
            return image.shape[:2] == self.shape and not isinstance(image, Picture)
        return self.mode == "none"

    def _one(self, image: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return one image in the working form, and the steps that brought it there."""
        from snn_ww.data.drawings import read_drawing

        fits = image.shape[:2] == self.shape
        if isinstance(image, Prepared) and fits:
            return np.clip(image, 0, 1), []
        is_unit = isinstance(image, Picture | Prepared)
        unit = np.asarray(image, np.float32) if is_unit else self._to_unit(image)
        if not self._is_stimulus(image):
            if unit.min() == unit.max():
                return np.zeros(self.input_shape, np.float32), ["blank"]
            if self.framing != "full" or self.mode == "drawing":
                margin = self.framing != "edge"
                return read_drawing(unit, self.shape, margin, self.box, self.stroke, self.composite)
        pixels = self._stimuli(geometry.resize(unit, self.shape)[np.newaxis])[0]
        return pixels, ["inverted"] * self.dark_ink + ["resized"] * (not fits)

    def _stimuli(self, unit: np.ndarray) -> np.ndarray:
        """Return a stack of images in 0..1 with the training set's polarity and background."""
        if self.dark_ink:
            unit = invert(unit) if self.channels == 1 else negative(unit)
        if self.mode == "auto" and self.framing != "full":
            grey = self._brightest(unit)
            corners = grey[:, [0, 0, -1, -1], [0, -1, 0, -1]]
            suspects = grey[corners.min(axis=1) > (1 + self.paper) / 2]
            if (geometry.border(suspects > 0.5).mean(axis=1) > 2 / 3).any():
                found, trained = ("dark", "light") if self.dark_ink else ("light", "dark")
                warnings.warn(
                    f"an array has a {found} background, and the training images had a {trained} "
                    'one: invert it, or set preprocess="drawing" to have each image cleaned, or '
                    'preprocess="none" if this is intended',
                    stacklevel=4,
                )
        if self.paper:
            unit = np.maximum(unit - np.float32(self.paper), 0) / (1 - np.float32(self.paper))
        return unit


def _working_shape(shape: Any) -> Shape:
    height, width = as_shape(shape)
    if max(height, width) > limits.IMAGE_SIDE:
        raise ValueError(
            f"expected an image shape with sides of at most {limits.IMAGE_SIDE}, "
            f"got {height} x {width}"
        )
    return height, width
