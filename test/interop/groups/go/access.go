package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"os"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

var access struct {
	TruststoreFile, KeystoreFile string
	Login                        *struct{ Mechanism, Username, Password string }
}

func init() {
	if text := os.Getenv("ACCESS"); text != "" {
		check(json.Unmarshal([]byte(text), &access))
	}
}

// Nil without TLS.
func tlsConfig() *tls.Config {
	if access.TruststoreFile == "" {
		return nil
	}
	authorities, err := os.ReadFile(access.TruststoreFile)
	check(err)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(authorities)
	if access.KeystoreFile != "" {
		own, err := tls.LoadX509KeyPair(access.KeystoreFile, access.KeystoreFile)
		check(err)
		config.Certificates = []tls.Certificate{own}
	}
	return config
}

func mechanism() sasl.Mechanism {
	auth := scram.Auth{User: access.Login.Username, Pass: access.Login.Password}
	return map[string]sasl.Mechanism{
		"PLAIN":         plain.Auth{User: auth.User, Pass: auth.Pass}.AsMechanism(),
		"SCRAM-SHA-256": auth.AsSha256Mechanism(),
		"SCRAM-SHA-512": auth.AsSha512Mechanism(),
	}[access.Login.Mechanism]
}
