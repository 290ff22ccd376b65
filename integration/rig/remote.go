//go:build linux

package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// RemoteHosts is for [Main]. It lets servers listen on any port at the addresses of
// [PublicAddress] and [PrivateAddress]. Those are no interface's, so they count as other hosts.
func RemoteHosts() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	set := func(alias string, request uint, address ...byte) error {
		data, err := unix.NewIfreq(alias)
		return errors.Join(err, data.SetInet4Addr(address), unix.IoctlIfreq(fd, request, data))
	}
	// On loopback, an address makes its whole subnet local.
	return errors.Join(
		set("lo:1", unix.SIOCSIFADDR, 203, 0, 113, 254), set("lo:1", unix.SIOCSIFNETMASK, 255, 255, 255, 0),
		set("lo:2", unix.SIOCSIFADDR, 10, 0, 113, 254), set("lo:2", unix.SIOCSIFNETMASK, 255, 255, 255, 0),
		os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0))
}

var publicGiven, privateGiven atomic.Uint32

// PublicAddress returns one that no other test has.
func PublicAddress() netip.Addr {
	return netip.AddrFrom4([4]byte{203, 0, 113, byte(1 + publicGiven.Add(1)%250)})
}

// PrivateAddress returns one that no other test has.
func PrivateAddress() netip.Addr {
	return netip.AddrFrom4([4]byte{10, 0, 113, byte(1 + privateGiven.Add(1)%250)})
}

// Certify returns a server's settings for some names or addresses, and the authority that vouches for it, as PEM.
func Certify(t testing.TB, hosts ...string) (_ *tls.Config, authority string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test " + rand.Text()}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, SubjectKeyId: []byte(rand.Text()),
	}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: hosts[0]}, NotBefore: from, NotAfter: until}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	rootDER, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	Must(t, err)
	leafDER, err := x509.CreateCertificate(rand.Reader, leaf, root, key.Public(), key)
	Must(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leafDER}, PrivateKey: key}}}
	return config, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: rootDER}))
}
