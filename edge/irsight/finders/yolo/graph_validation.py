"""Rejection of ONNX graphs that refer to other files or to non-standard operators, before they are loaded."""

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

# The field numbers of onnx.proto that lead to nodes and tensors. The `onnx` package is not on a board.
_NESTED_MESSAGES: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse_tensor"},
    "node": {5: "attribute"},
    "attribute": {
        5: "tensor",
        6: "graph",
        10: "tensor",
        11: "graph",
        22: "sparse_tensor",
        23: "sparse_tensor",
    },
    "sparse_tensor": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_NODE_DOMAIN_FIELD = 7
_TENSOR_EXTERNAL_DATA_FIELD = 13
_STANDARD_DOMAINS = (b"", b"ai.onnx")
_MAX_DEPTH = 24


def validate_graph(data: bytes, message_type: str = "model", depth: int = 0) -> None:
    """Raise `ValueError` unless `data` is a protobuf message without external data or custom operators."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"nests messages more than {_MAX_DEPTH} levels deep")
    try:
        fields = UnknownFieldSet(Empty.FromString(data))
    except DecodeError:
        raise ValueError("is truncated or is not an ONNX file") from None
    for field in fields:
        number, value = field.field_number, field.data
        if not isinstance(value, bytes):
            continue
        if message_type == "tensor" and number == _TENSOR_EXTERNAL_DATA_FIELD:
            raise ValueError("keeps its weights in external data files, which are not read")
        if message_type == "node" and number == _NODE_DOMAIN_FIELD and value not in _STANDARD_DOMAINS:
            raise ValueError(f"uses custom operators, of the domain {value[:60].decode(errors='replace')!r}")
        if number in _NESTED_MESSAGES[message_type]:
            validate_graph(value, _NESTED_MESSAGES[message_type][number], depth + 1)
