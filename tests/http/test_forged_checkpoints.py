"""Checkpoints whose checksums are true, but whose contents are not."""

import hashlib
import json
import struct

import numpy
import pytest

from tests.harness import samples
from tests.http.common import problem

DTYPES = {"U8": "<u1", "I32": "<i4", "F32": "<f4", "F64": "<f8"}
TREE_SPLITS = 15
TREES_IN_STACK = 5


class Checkpoint:
    def __init__(self, file):
        (size,) = struct.unpack_from("<Q", file)
        header, values = json.loads(file[8 : 8 + size]), file[8 + size :]
        self.metadata = header.pop("__metadata__")
        self.description = json.loads(self.metadata["description"])
        self.tensors = {
            name: numpy.frombuffer(values[slice(*entry["data_offsets"])], DTYPES[entry["dtype"]])
            .reshape(entry["shape"])
            .copy()
            for name, entry in header.items()
        }

    def sealed(self, **changed):
        """`changed` replaces tensors, or fields of their entries in the header."""
        description = json.dumps(self.description)
        checksum = hashlib.blake2b(description.encode(), digest_size=32)
        header, values = {}, b""
        for name, tensor in sorted(self.tensors.items()):
            change = changed.get(name, {})
            tensor, claims = (tensor, change) if isinstance(change, dict) else (change, {})
            dtype = next(word for word, code in DTYPES.items() if tensor.dtype == code)
            offsets = [len(values), len(values) + tensor.nbytes]
            entry = {"dtype": dtype, "shape": tensor.shape, "data_offsets": offsets, **claims}
            checksum.update("{} {} {} {}\n".format(name, entry["dtype"], *entry["shape"]).encode())
            checksum.update(tensor.tobytes())
            header[name], values = entry, values + tensor.tobytes()
        metadata = {**self.metadata, "description": description, "checksum": checksum.hexdigest()}
        text = json.dumps({"__metadata__": metadata, **header}).encode()
        return struct.pack("<Q", len(text)) + text + values


def refused(server, file):
    detail = problem(server.call("POST", "/v1/models", file), 422, "damaged_checkpoint")["detail"]
    assert "checksum" not in detail
    return detail


def honest_checkpoint(server, table, **job):
    checkpoint = Checkpoint(server.checkpoint(server.train(table, **job)))
    server.call("POST", "/v1/models", checkpoint.sealed()).expect(201)
    return checkpoint


@pytest.fixture(scope="module", params=["dlrce-exact", "aipw", "dlrce"])
def checkpoint(server, request):
    return honest_checkpoint(server, samples.mixed_table(300), **samples.job_of(request.param))


def test_a_header_that_lies_about_a_shape_is_refused(server, checkpoint):
    name, tensor = max(checkpoint.tensors.items(), key=lambda item: item[1].size)
    rows, columns = tensor.shape
    for claims in (
        {"shape": [rows + 1, columns]},
        {"shape": [-rows, -columns]},
        {"shape": [2**62 + rows, columns]},
        {"dtype": "U8"},
        {"data_offsets": [2**40, 2**40 + tensor.nbytes]},
        {"data_offsets": [-tensor.nbytes, 0]},
    ):
        refused(server, checkpoint.sealed(**{name: claims}))


def test_a_tensor_that_does_not_fit_the_model_is_refused(server, checkpoint):
    for name, tensor in checkpoint.tensors.items():
        wider = numpy.pad(tensor, [(0, 0), (0, 1)])
        refused(server, checkpoint.sealed(**{name: wider}))


def test_a_schema_that_does_not_fit_the_tensors_is_refused(server, checkpoint):
    forged = Checkpoint(checkpoint.sealed())
    forged.description["schema"]["covariates"].pop()
    refused(server, forged.sealed())


def test_a_tree_that_reads_a_column_which_is_not_there_is_refused(server):
    checkpoint = honest_checkpoint(server, samples.mixed_table(300), **samples.job_of("aipw"))
    stack = checkpoint.tensors["stack"]
    stack[:] = numpy.arange(stack.shape[1]) == TREES_IN_STACK
    # A tree's links are implied by position, so only the columns that it reads can lie.
    trees = checkpoint.tensors["trees"] = numpy.zeros((2, 3 * TREE_SPLITS + 1), "<f4")
    treatment = checkpoint.tensors["features"].size
    trees[-1, TREE_SPLITS - 1] = treatment
    server.call("POST", "/v1/models", checkpoint.sealed()).expect(201)
    for column in (-1, treatment + 1, 2**31):
        trees[-1, TREE_SPLITS - 1] = column
        assert "trees" in refused(server, checkpoint.sealed())
