package secret

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

const (
	// validity outlasts any sandbox. The key is gone when that ends.
	validity = 10 * 365 * 24 * time.Hour
	// maxIssued bounds the certificates that are kept, since a wildcard has no end of names.
	maxIssued = 256
)

// authority issues certificates that only one sandbox trusts. Its key is never written anywhere.
type authority struct {
	certificate  *x509.Certificate
	key, leafKey *ecdsa.PrivateKey

	mu     sync.Mutex
	issued map[hostrule.Host]*tls.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	leafKey, leafErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err = errors.Join(err, leafErr); err != nil {
		return nil, err
	}
	self := template("Airlock sandbox " + rand.Text()[:8])
	self.IsCA, self.MaxPathLenZero, self.KeyUsage = true, true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
	der, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	if err != nil {
		return nil, err
	}
	a := &authority{key: key, leafKey: leafKey, issued: map[hostrule.Host]*tls.Certificate{}}
	a.certificate, err = x509.ParseCertificate(der)
	return a, err
}

// fileName is the one under which OpenSSL looks for the certificate in a folder:
// a hash of its subject, which is one name, in lower case.
func (a *authority) fileName() string {
	name := asn1.RawValue{Tag: asn1.TagUTF8String, Bytes: []byte(strings.ToLower(a.certificate.Subject.CommonName))}
	subject, _ := asn1.Marshal(pkix.RelativeDistinguishedNameSET{{Type: a.certificate.Subject.Names[0].Type, Value: name}}) // These types cannot fail.
	hash := sha1.Sum(subject)
	return fmt.Sprintf("%08x.0", binary.LittleEndian.Uint32(hash[:]))
}

func template(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-24 * time.Hour), NotAfter: now.Add(validity), BasicConstraintsValid: true}
}

func (a *authority) certify(host hostrule.Host) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if issued := a.issued[host]; issued != nil {
		return issued, nil
	}
	leaf := template("Airlock proxy")
	leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if addr, isAddr := host.Addr(); isAddr {
		leaf.IPAddresses = []net.IP{addr.AsSlice()}
	} else {
		leaf.DNSNames = []string{host.String()}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.certificate, a.leafKey.Public(), a.key)
	if err != nil {
		return nil, err
	}
	if len(a.issued) >= maxIssued {
		clear(a.issued)
	}
	a.issued[host] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}
	return a.issued[host], nil
}
