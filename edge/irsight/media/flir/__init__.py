"""FLIR's FFF blocks, as stored in radiometric JPEG, `.fff`, `.seq` and `.csq` files."""
