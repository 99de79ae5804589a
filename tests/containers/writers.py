"""Writes the SDK's containers, as docs/sdk-formats.md describes them."""
import struct
from dataclasses import dataclass


@dataclass
class Record:
    data: bytes = b""
    pointers: tuple = ()


def record(layout="", *values, pointers=()):
    data = struct.pack("<" + layout, *values)
    return Record(data + bytes(-len(data) % 8), tuple(pointers))


def holder(*pointers):
    return Record(b"", pointers)


class Message:
    """Cap'n Proto. With `far`, every blob of bytes lies in a second segment."""

    def __init__(self, root, far=False):
        self.segments = [bytearray(8), bytearray()]
        self.far = far
        self.point(0, root)

    def reserve(self, at, kind, upper, size):
        start = len(self.segments[0])
        struct.pack_into("<II", self.segments[0], at, (start - at - 8) // 2 | kind, upper)
        self.segments[0] += bytes(size + -size % 8)
        return start

    def fill(self, at, item):
        self.segments[0][at:at + len(item.data)] = item.data
        for slot, value in enumerate(item.pointers):
            self.point(at + len(item.data) + 8 * slot, value)

    def point(self, at, value):
        if isinstance(value, str):
            value = value.encode() + b"\0"
        if isinstance(value, Record):
            words, slots = len(value.data) // 8, len(value.pointers)
            self.fill(self.reserve(at, 0, words | slots << 16, 8 * (words + slots)), value)
        elif isinstance(value, bytes) and self.far:
            struct.pack_into("<II", self.segments[0], at, len(self.segments[1]) | 2, 1)
            self.segments[1] += struct.pack("<II", 1, len(value) << 3 | 2)
            self.segments[1] += value + bytes(-len(value) % 8)
        elif isinstance(value, bytes):
            start = self.reserve(at, 1, len(value) << 3 | 2, len(value))
            self.segments[0][start:start + len(value)] = value
        elif value and isinstance(value[0], Record):
            words, slots = len(value[0].data) // 8, len(value[0].pointers)
            size = 8 * (words + slots)
            start = self.reserve(at, 1, len(value) * size | 7, 8 + len(value) * size)
            struct.pack_into("<IHH", self.segments[0], start, len(value) << 2, words, slots)
            for index, item in enumerate(value):
                self.fill(start + 8 + index * size, item)
        elif value is not None:
            start = self.reserve(at, 1, len(value) << 3 | 6, 8 * len(value))
            for index, item in enumerate(value):
                self.point(start + 8 * index, item)

    def plain(self):
        used = [segment for segment in self.segments if segment]
        table = struct.pack(f"<{len(used) + 1}I", len(used) - 1, *(len(s) // 8 for s in used))
        return table + bytes(-len(table) % 8) + b"".join(used)

    def packed(self):
        plain, result = self.plain(), bytearray()
        for start in range(0, len(plain), 8):
            word = plain[start:start + 8]
            mask = sum(1 << index for index, byte in enumerate(word) if byte)
            result += bytes([mask]) + word.replace(b"\0", b"") + bytes(mask in (0, 255))
        return bytes(result)


# A field's type is a list of these, from the outside in.
def scalar(code):
    return dict(kind=0, code=code)


def vector(alignment=4, layout=1):
    return dict(kind=2, alignment=alignment, layout=layout)


INPUT, OUTPUT, IN_OUT = dict(kind=1), dict(kind=3), dict(kind=4)
INT, FLOAT = scalar(8), scalar(14)


def type_record(element, kind, code=0, alignment=0xffffffff, layout=0, list_layout=0):
    return record("HHIIHHH", kind, code, element, alignment, 0, layout, list_layout)


def vertex_metadata(vertices, constraints=()):
    """Each vertex is (name, kind, state bytes, [(field, offset, type)]), and each constraint, of
    the first vertex, is (0 for elem or 1 for region, field, field)."""
    fields, types, names = [], [], []
    for index, (_, _, _, own) in enumerate(vertices):
        for name, offset, layers in own:
            place = record("II", len(types), offset)
            fields.append(record("II", index, len(names), pointers=[place]))
            names.append(name)
            for layer in layers:
                types.append(type_record(len(types) + 1, **layer))
    classes = [record("HHI", kind, 1, 1, pointers=[name, record("II", size, 4)])
               for name, kind, size, _ in vertices]
    rules = [record("IHHIIII", 0, kind, 6, names.index(left), 1, names.index(right), 1)
             for kind, left, right in constraints]
    return holder(holder(fields, classes, types, names, rules),
                  [holder("__runCodelet_" + vertex[0]) for vertex in vertices])


def gp(variants, vertices=(), slots=3, packed=False, far=False, constraints=()):
    """`variants` maps a target's name to its objects."""
    items = [holder(*[name] * (slots - 2), vertex_metadata(vertices, constraints), list(objects))
             for name, objects in variants.items()]
    message = Message(holder(items), far)
    return message.packed() if packed else message.plain()


def lz4_frames(data, frame_bytes=4096):
    """Frames of one stored block each."""
    chunks = [data[at:at + frame_bytes] for at in range(0, len(data), frame_bytes)]
    return b"".join(bytes.fromhex("04224d18604082") + struct.pack("<I", len(chunk) | 1 << 31) +
                    chunk + bytes(4) for chunk in chunks)


def archive(members):
    return b"!<arch>\n" + b"".join(
        f"{name + '/':48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in members)


def linked_text(elf, base):
    """The section .text of an object that has no other contents, placed at `base`."""
    offset, count, names = struct.unpack_from("<I12xHH", elf, 32)
    headers = [struct.unpack_from("<6I", elf, offset + 40 * index) for index in range(count)]
    sections = {elf[headers[names][4] + header[0]:].split(b"\0")[0]:
                elf[header[4]:header[4] + header[5]] for header in headers}
    text = bytearray(sections[b".text"])
    for at, info, addend in struct.iter_unpack("<IIi", sections.get(b".rela.text", b"")):
        value = base + addend + struct.unpack_from("<I", sections[b".symtab"],
                                                   16 * (info >> 8) + 4)[0]
        word = struct.unpack_from("<I", text, at)[0] | value >> {3: 0, 8: 2}[info & 255]
        struct.pack_into("<I", text, at, word)
    return bytes(text)


def tile_elf(entry, segments, sizes=(0, 0, 0)):
    """`segments` maps addresses to bytes; `sizes` are those of code, data and stack."""
    names = b"\0info_code_size\0info_data_size\0info_stack_size\0"
    start = 52 + 32 * len(segments)
    table, body = b"", struct.pack("<3I", *sizes) + names + b"\0"
    for address, data in segments.items():
        table += struct.pack("<8I", 1, start + len(body), address, address, *[len(data)] * 2, 7, 8)
        body += data
    sections = bytes(40) + struct.pack("<6I16x", 0, 3, 0, 0, start + 12, len(names))
    for index, name in enumerate([1, 16, 31]):
        sections += struct.pack("<6I16x", name, 1, 0, 0, start + 4 * index, 4)
    header = b"\x7fELF\1\1\1\xff" + struct.pack(
        "<8xHHIIIIIHHHHHH", 2, 248, 1, entry, 52, start + len(body),
        2, 52, 32, len(segments), 40, 5, 1)
    return header + table + body + sections


def stream(name, to_host, code, elements, size, use=0):
    return record("HHHHQQQ", to_host, code, use, 0, elements, size, 0, pointers=[name, None, None])


def executable_metadata(streams, places, symbols, arch="ipu2", ipus=1, programs=1, slots=20):
    """`places` are each stream's (buffer, offset, bytes). Buffer 1 is mapped first, then 0."""
    pages = [record("II", 0, page, pointers=[[record("QQQ", 0, 1, 1 - page)]]) for page in (0, 1)]
    host = record("Q", 1, pointers=[
        [record("QQQ", 0, 0, 4096)] * 2,
        [record("QQ", index, 1, pointers=[record("QQQ", *place)])
         for index, place in enumerate(places)],
        pages] + [None] * 5)
    tiles = [holder([holder(name, record("QQQ", *rest)) for name, *rest in own]) for own in symbols]
    root = {0: arch, 4: streams, 5: host, 15: "0123456789",
            16: holder(None, None, [holder("")] * programs),
            19: record("Q", 0x4c000, pointers=[tiles])}
    return record("II32x", ipus, len(symbols), pointers=[root.get(slot) for slot in range(slots)])


def poplar_exec(archive_bytes, metadata):
    parts = [archive_bytes, Message(metadata, far=True).packed()]
    frames = [lz4_frames(part) for part in parts]
    sizes = [len(data) for pair in zip(parts, frames) for data in pair]
    return b"GC_EXE_3" + struct.pack("<4Q", *sizes) + b"".join(frames)
