"""Reference implementations of the palette kernels."""


def compute_distances(colours, palette, luma_weight=0):
    """Return the squared distance of each (..., 3) BGR colour from each entry of a (3, 256) palette."""
    differences = palette.T - colours[..., None, :].astype(int)
    return (differences**2).sum(-1) + luma_weight * (differences @ [29, 150, 77] >> 8) ** 2


def invert_palette(image, palette, luma_weight):
    return compute_distances(image & 254 | image >> 7, palette, luma_weight).argmin(-1)
