package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// How to get into a secured listener. The zero value is plaintext, with no login.
type access struct {
	// Turns TLS on.
	TruststoreFile string
	// The client's key and certificate, in one PEM file.
	KeystoreFile string
	Login        *struct{ Mechanism, Username, Password string }
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func (a access) options() []kgo.Opt {
	var options []kgo.Opt
	if a.TruststoreFile != "" {
		options = append(options, kgo.Dialer(a.dialer(&net.Dialer{Timeout: commandTimeout})))
	}
	if a.Login == nil {
		return options
	}
	auth := scram.Auth{User: a.Login.Username, Pass: a.Login.Password}
	switch a.Login.Mechanism {
	case "SCRAM-SHA-256":
		return append(options, kgo.SASL(auth.AsSha256Mechanism()))
	case "SCRAM-SHA-512":
		return append(options, kgo.SASL(auth.AsSha512Mechanism()))
	case "PLAIN":
		return append(options, kgo.SASL(plain.Auth{User: auth.User, Pass: auth.Pass}.AsMechanism()))
	}
	log.Fatalf("unknown mechanism %q", a.Login.Mechanism)
	return nil
}

// The timeout of `tcp` covers the TLS handshake too.
func (a access) dialer(tcp *net.Dialer) dialFunc {
	if a.TruststoreFile == "" {
		return tcp.DialContext
	}
	config, err := a.tlsConfig()
	if err != nil {
		log.Fatal(err)
	}
	return (&tls.Dialer{NetDialer: tcp, Config: config}).DialContext
}

func (a access) tlsConfig() (*tls.Config, error) {
	authorities, err := os.ReadFile(a.TruststoreFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no certificate", a.TruststoreFile)
	}
	if a.KeystoreFile == "" {
		return config, nil
	}
	own, err := tls.LoadX509KeyPair(a.KeystoreFile, a.KeystoreFile)
	config.Certificates = []tls.Certificate{own}
	return config, err
}
