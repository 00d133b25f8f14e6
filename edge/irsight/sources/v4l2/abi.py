"""The part of `linux/videodev2.h` that capture needs, for 64-bit x86 and ARM. Names follow the header."""

import ctypes
from ctypes import Structure, c_char, c_int64, c_uint32, c_uint64

V4L2_CAP_VIDEO_CAPTURE = 0x1
V4L2_CAP_VIDEO_OUTPUT = 0x2
V4L2_CAP_VIDEO_CAPTURE_MPLANE = 0x1000
V4L2_CAP_VIDEO_OUTPUT_MPLANE = 0x2000
V4L2_CAP_VIDEO_M2M_MPLANE = 0x4000
V4L2_CAP_VIDEO_M2M = 0x8000
V4L2_CAP_STREAMING = 0x4000000
V4L2_CAP_DEVICE_CAPS = 0x80000000
V4L2_BUF_TYPE_VIDEO_CAPTURE = 1
V4L2_MEMORY_MMAP = 1
V4L2_FRMSIZE_TYPE_DISCRETE = 1
V4L2_BUF_FLAG_ERROR = 0x40
V4L2_BUF_FLAG_TIMESTAMP_MASK = 0xE000
V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC = 0x2000
V4L2_BUF_FLAG_TSTAMP_SRC_SOE = 0x10000


def _declare_uint32_fields(names: str) -> list[tuple[str, type]]:
    return [(name, c_uint32) for name in names.split()]


class v4l2_capability(Structure):
    _fields_ = (
        ("driver", c_char * 16),
        ("card", c_char * 32),
        ("bus_info", c_char * 32),
        *_declare_uint32_fields("version capabilities device_caps"),
        ("reserved", c_uint32 * 3),
    )


class v4l2_fmtdesc(Structure):
    _fields_ = (
        *_declare_uint32_fields("index type flags"),
        ("description", c_char * 32),
        *_declare_uint32_fields("pixelformat"),
        ("_rest", c_uint32 * 4),
    )


class v4l2_frmsize_discrete(Structure):
    _fields_ = _declare_uint32_fields("width height")


class v4l2_frmsizeenum(Structure):
    _fields_ = (
        *_declare_uint32_fields("index pixel_format type"),
        ("discrete", v4l2_frmsize_discrete),
        ("_rest", c_uint32 * 6),
    )


class v4l2_pix_format(Structure):
    _fields_ = (
        *_declare_uint32_fields("width height pixelformat field bytesperline sizeimage"),
        ("_rest", c_uint32 * 6),
    )


class _FormatUnion(ctypes.Union):
    # Other members hold pointers, which set the alignment.
    _fields_ = (("pix", v4l2_pix_format), ("_rest", c_uint64 * 25))


class v4l2_format(Structure):
    _fields_ = (("type", c_uint32), ("fmt", _FormatUnion))


class v4l2_fract(Structure):
    _fields_ = _declare_uint32_fields("numerator denominator")


class v4l2_captureparm(Structure):
    _fields_ = (
        *_declare_uint32_fields("capability capturemode"),
        ("timeperframe", v4l2_fract),
        ("_rest", c_uint32 * 6),
    )


class _ParmUnion(ctypes.Union):
    _fields_ = (("capture", v4l2_captureparm), ("_rest", c_uint32 * 50))


class v4l2_streamparm(Structure):
    _fields_ = (("type", c_uint32), ("parm", _ParmUnion))


class v4l2_requestbuffers(Structure):
    _fields_ = (*_declare_uint32_fields("count type memory"), ("_rest", c_uint32 * 2))


class timeval(Structure):
    _fields_ = (("tv_sec", c_int64), ("tv_usec", c_int64))


class _MemoryUnion(ctypes.Union):
    _fields_ = (("offset", c_uint32), ("userptr", c_uint64))


class v4l2_buffer(Structure):
    _fields_ = (
        *_declare_uint32_fields("index type bytesused flags field"),
        ("timestamp", timeval),
        ("timecode", c_uint32 * 4),
        *_declare_uint32_fields("sequence memory"),
        ("m", _MemoryUnion),
        *_declare_uint32_fields("length"),
        ("_rest", c_uint32 * 2),
    )


_WRITE, _READ = 1, 2


def _encode_request(direction: int, number: int, argument: type) -> int:
    return direction << 30 | ctypes.sizeof(argument) << 16 | ord("V") << 8 | number


VIDIOC_QUERYCAP = _encode_request(_READ, 0, v4l2_capability)
VIDIOC_ENUM_FMT = _encode_request(_READ | _WRITE, 2, v4l2_fmtdesc)
VIDIOC_G_FMT = _encode_request(_READ | _WRITE, 4, v4l2_format)
VIDIOC_S_FMT = _encode_request(_READ | _WRITE, 5, v4l2_format)
VIDIOC_REQBUFS = _encode_request(_READ | _WRITE, 8, v4l2_requestbuffers)
VIDIOC_QUERYBUF = _encode_request(_READ | _WRITE, 9, v4l2_buffer)
VIDIOC_QBUF = _encode_request(_READ | _WRITE, 15, v4l2_buffer)
VIDIOC_DQBUF = _encode_request(_READ | _WRITE, 17, v4l2_buffer)
VIDIOC_STREAMON = _encode_request(_WRITE, 18, ctypes.c_int)
VIDIOC_G_PARM = _encode_request(_READ | _WRITE, 21, v4l2_streamparm)
VIDIOC_ENUM_FRAMESIZES = _encode_request(_READ | _WRITE, 74, v4l2_frmsizeenum)
