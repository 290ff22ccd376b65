package gitfile

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	packHeader = 12
	// maxDepth is past the longest chain of deltas that git makes.
	maxDepth = 10_000
	// maxInMemory bounds the objects that are held at once. Git makes no delta of one over 512 MiB.
	maxInMemory = 2 << 30
)

var (
	errPack      = errors.New("it is no pack that git can read")
	errLargePack = errors.New("its deltas need more than 2 GiB of memory")
)

// Pack is a pack with its index.
type Pack struct {
	*PackIndex
	Data []byte

	inflater io.ReadCloser
}

// packed is an object as a pack holds it: whole, or as a delta on the one at base.
type packed struct {
	kind       Type
	size, base int
	start      int // of its compressed data
}

func (p *Pack) at(offset int) (o packed, _ error) {
	const byOffset, byName, longestHeader = 6, 7, 64
	end := len(p.Data) - p.hash.size()
	if offset < packHeader || offset >= end {
		return o, errPack
	}
	in := cursor{data: string(p.Data[offset:min(offset+longestHeader, end)])}
	first := in.uint(1)
	o.size = first & 0xf
	for b, shift := first, 4; b >= 0x80 && shift < 56; shift += 7 {
		b = in.uint(1)
		o.size |= b & 0x7f << shift
		in.bad = in.bad || b >= 0x80 && shift+7 >= 56
	}
	switch code := first >> 4 & 7; code {
	case byOffset:
		o.base = offset - in.varint()
	case byName:
		if i, found := p.Find(ID(in.take(p.hash.size()))); found {
			o.base = p.offset(i)
		}
	default:
		o.kind = [8]Type{1: Commit, 2: Tree, 3: Blob, 4: Tag}[code]
	}
	if o.start = offset + in.at; in.bad || o.kind == "" && o.base < packHeader {
		return o, errPack
	}
	return o, nil
}

// inflate writes an object's data, and returns the offset after it.
func (p *Pack) inflate(o packed, out io.Writer) (end int, err error) {
	raw := bytes.NewReader(p.Data[o.start:])
	if p.inflater == nil {
		p.inflater, err = zlib.NewReader(raw)
	} else {
		err = p.inflater.(zlib.Resetter).Reset(raw, nil)
	}
	if err != nil || !copyExactly(out, p.inflater, o.size) {
		p.inflater = nil
		return 0, errPack
	}
	return len(p.Data) - raw.Len(), nil
}

// content returns an object's data, given its base's, in no more than room bytes.
func (p *Pack) content(o packed, base []byte, room int) (data []byte, end int, err error) {
	if o.size > room {
		return nil, 0, errLargePack
	}
	out := bytes.NewBuffer(make([]byte, 0, min(o.size, 1<<20)+bytes.MinRead))
	if end, err = p.inflate(o, out); err != nil || o.kind != "" {
		return out.Bytes(), end, err
	}
	data, err = applyDelta(base, out.Bytes(), room-o.size)
	return data, end, err
}

// Object returns the ith object of the index.
func (p *Pack) Object(i int) (object Object, _ error) {
	var chain []packed
	for offset := p.offset(i); object.Type == ""; {
		o, err := p.at(offset)
		if err != nil || len(chain) == maxDepth {
			return object, errPack
		}
		chain, offset, object.Type = append(chain, o), o.base, o.kind
	}
	for _, o := range slices.Backward(chain) {
		var err error
		if object.Data, _, err = p.content(o, object.Data, maxRead); err != nil {
			return object, err
		}
	}
	return object, nil
}

func applyDelta(base, delta []byte, room int) ([]byte, error) {
	in := bytes.NewReader(delta)
	from, err := binary.ReadUvarint(in)
	size, sizeErr := binary.ReadUvarint(in)
	if err != nil || sizeErr != nil || from != uint64(len(base)) || len(delta) < 4 { // Git refuses a shorter one.
		return nil, errPack
	} else if size > uint64(max(room, 0)) {
		return nil, errLargePack
	}
	out := make([]byte, 0, min(size, 1<<20))
	for rest := (cursor{data: string(delta[len(delta)-in.Len():])}); rest.left() > 0; {
		if op := rest.uint(1); op < 0x80 {
			out, rest.bad = append(out, rest.take(op)...), rest.bad || op == 0
		} else if start, length := copyRange(op, &rest); start+length <= len(base) {
			out = append(out, base[start:start+length]...)
		} else {
			rest.bad = true
		}
		if rest.bad || uint64(len(out)) > size {
			return nil, errPack
		}
	}
	if uint64(len(out)) != size {
		return nil, errPack
	}
	return out, nil
}

// copyRange reads a delta's order to copy. The bits of op say which bytes of its two numbers are there.
func copyRange(op int, in *cursor) (start, length int) {
	both := 0
	for i := range 7 {
		if op&(1<<i) != 0 {
			both |= in.uint(1) << (8 * i)
		}
	}
	return both & (1<<32 - 1), cmp.Or(both>>32, 0x10000)
}

// Verify checks that each name in the index is the hash of the object that it
// leads to, and that the pack holds nothing else. It does not hash the pack's file.
func (p *Pack) Verify(ctx context.Context) error {
	end := len(p.Data) - p.hash.size()
	if !p.isSorted() {
		return errPackIndex
	} else if end < packHeader || string(p.Data[:8]) != "PACK\x00\x00\x00\x02" || number(p.Data[8:12]) != p.Count || ID(p.Data[end:]) != p.Pack {
		return errors.New("it is the index of another pack")
	}
	v := verifier{Pack: p, ctx: ctx, deltas: map[int][]int{}}
	var whole []int
	for i := range p.Count {
		o, err := p.at(p.offset(i))
		if err != nil {
			return err
		}
		if v.starts = append(v.starts, p.offset(i)); o.kind == "" {
			v.deltas[o.base] = append(v.deltas[o.base], i)
		} else {
			whole = append(whole, i)
		}
	}
	v.starts = append(v.starts, end)
	if slices.Sort(v.starts); v.starts[0] != packHeader {
		return errPack
	}
	for _, i := range whole {
		if err := v.verify(i, Object{}, 0, maxInMemory); err != nil {
			return err
		}
	}
	if v.verified != p.Count {
		return errPack
	}
	return nil
}

type verifier struct {
	*Pack
	ctx      context.Context
	starts   []int         // of the objects and the trailer, sorted
	deltas   map[int][]int // the objects that are made from the one at each offset
	verified int
}

// verify checks the ith object, and all that are made from it.
func (v *verifier) verify(i int, base Object, depth, room int) error {
	for ; depth < maxDepth; depth++ {
		deltas := v.deltas[v.offset(i)]
		object, err := v.verifyOne(i, base, room-len(base.Data), len(deltas) > 0)
		if err != nil || len(deltas) == 0 {
			return err
		}
		for _, next := range deltas[1:] {
			if err := v.verify(next, object, depth+1, room-len(object.Data)); err != nil {
				return err
			}
		}
		i, base = deltas[0], object // So a plain chain holds only two objects.
	}
	return errPack
}

func (v *verifier) verifyOne(i int, base Object, room int, needed bool) (object Object, _ error) {
	o, err := v.at(v.offset(i))
	if err = cmp.Or(err, v.ctx.Err()); err != nil {
		return object, err
	}
	var id ID
	var end int
	if object.Type = cmp.Or(o.kind, base.Type); o.kind != "" && !needed { // Of any size.
		sum := v.hash.New()
		sum.Write([]byte(header(o.kind, o.size)))
		end, err = v.inflate(o, until{v.ctx, sum})
		id = ID(sum.Sum(nil))
	} else {
		object.Data, end, err = v.content(o, base.Data, room)
		id = object.ID(v.hash)
	}
	// Git takes an object to reach as far as the next, when it copies it to another pack.
	if n, _ := slices.BinarySearch(v.starts, v.offset(i)); err != nil || v.starts[n+1] != end {
		return object, cmp.Or(err, errPack)
	} else if id != v.ID(i) {
		return object, fmt.Errorf("its object %s does not have that hash", v.ID(i))
	}
	v.verified++
	return object, nil
}
