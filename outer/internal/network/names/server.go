package names

import (
	"encoding/binary"
	"io"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// ttl is short, so that a client that honours it soon meets a new deny rule by its name.
const ttl = 30

// Server answers questions. Set its fields before the first.
type Server struct {
	Table *Table
	// Check applies the rules, and does no I/O.
	Check func(hostrule.Host) *hostrule.Refusal
	// Exists looks up a name that passed Check. An error means that nobody knows yet.
	Exists func(hostrule.Host) (bool, error)
	// Askable, if set, picks the refused names that get an address all the same, without
	// a lookup, so that the connection to it can be put to the caller.
	Askable func(hostrule.Host) bool
	// Hostname is the sandbox's own name, which is its loopback.
	Hostname string
	Refusals Refusals
}

// Answer returns the response to a query, or nil if that is none.
func (s *Server) Answer(query []byte) []byte {
	var parser dnsmessage.Parser
	asked, err := parser.Start(query)
	if err != nil || asked.Response {
		return nil
	}
	response := dnsmessage.Message{Header: dnsmessage.Header{
		ID: asked.ID, OpCode: asked.OpCode, Response: true, RecursionDesired: asked.RecursionDesired, RecursionAvailable: true,
	}}
	switch question, err := parser.Question(); {
	case err != nil:
		response.RCode = dnsmessage.RCodeFormatError
	case asked.OpCode != 0 || question.Class != dnsmessage.ClassINET:
		response.RCode, response.Questions = dnsmessage.RCodeNotImplemented, []dnsmessage.Question{question}
	default:
		var record dnsmessage.ResourceBody
		response.Questions = []dnsmessage.Question{question}
		if record, response.RCode = s.resolve(question); record != nil {
			response.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: ttl}, Body: record}}
		}
	}
	packed, _ := response.Pack() // What was parsed can be packed.
	return packed
}

// ServeStream answers the queries of a TCP connection until it ends. It calls
// renew before each, so that a deadline can bound the pauses and not the whole.
func (s *Server) ServeStream(in io.Reader, out io.Writer, renew func()) {
	for {
		renew()
		var size uint16
		if binary.Read(in, binary.BigEndian, &size) != nil {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(in, query); err != nil {
			return
		}
		response := s.Answer(query)
		if response == nil {
			return
		}
		if _, err := out.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(response))), response...)); err != nil {
			return
		}
	}
}

func (s *Server) resolve(q dnsmessage.Question) (dnsmessage.ResourceBody, dnsmessage.RCode) {
	name, err := hostrule.ParseHost(q.Name.String())
	switch {
	case err != nil:
		return nil, dnsmessage.RCodeNameError
	case q.Type == dnsmessage.TypePTR:
		return s.reverse(name.String())
	case name.IsLocalhost() && q.Type == dnsmessage.TypeAAAA:
		return &dnsmessage.AAAAResource{AAAA: netip.IPv6Loopback().As16()}, dnsmessage.RCodeSuccess
	case name.IsLocalhost(), strings.EqualFold(name.String(), s.Hostname):
		return address(q, netip.AddrFrom4([4]byte{127, 0, 0, 1})), dnsmessage.RCodeSuccess
	}
	refusal := s.Check(name)
	askable := refusal != nil && s.Askable != nil && s.Askable(name)
	if askable {
		refusal = nil
	}
	if q.Type == dnsmessage.TypeA { // A client asks for several types, and that is one attempt.
		s.Refusals.note(name, refusal)
	}
	if refusal != nil {
		return nil, dnsmessage.RCodeNameError
	} else if addr, known := s.Table.addr(name); known || q.Type != dnsmessage.TypeA {
		return address(q, addr), dnsmessage.RCodeSuccess
	}
	if !askable {
		// A resolver goes on to its next search domain only if this name does not exist.
		if exists, err := s.Exists(name); err != nil {
			return nil, dnsmessage.RCodeServerFailure
		} else if !exists {
			return nil, dnsmessage.RCodeNameError
		}
	}
	if addr, ok := s.Table.add(name); ok {
		return address(q, addr), dnsmessage.RCodeSuccess
	}
	return nil, dnsmessage.RCodeServerFailure
}

// address is the record of a name that has nothing but an IPv4 address.
func address(q dnsmessage.Question, addr netip.Addr) dnsmessage.ResourceBody {
	if q.Type != dnsmessage.TypeA {
		return nil
	}
	return &dnsmessage.AResource{A: addr.As4()}
}

// reverse names a made-up address, for clients that check it or log it.
func (s *Server) reverse(question string) (dnsmessage.ResourceBody, dnsmessage.RCode) {
	parts := strings.Split(strings.TrimSuffix(question, ".in-addr.arpa"), ".")
	slices.Reverse(parts)
	addr, _ := netip.ParseAddr(strings.Join(parts, "."))
	host, known := s.Table.Name(addr)
	name, err := dnsmessage.NewName(host.String() + ".")
	if !known || err != nil {
		return nil, dnsmessage.RCodeNameError
	}
	return &dnsmessage.PTRResource{PTR: name}, dnsmessage.RCodeSuccess
}
