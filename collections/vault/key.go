package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	keyBytes = 32
	idBytes  = 8
)

// key seals secrets. Its id is stored beside them and tells nothing of the key.
type key struct {
	id   string
	aead cipher.AEAD
}

// deriveKey accepts any long enough text, so that hex, base64 and a password
// manager's output all serve, and a file's final newline makes no difference.
func deriveKey(material []byte) (*key, error) {
	material = bytes.TrimSpace(material)
	if len(material) < keyBytes {
		return nil, fmt.Errorf("a key needs at least %d characters; `openssl rand -hex 32` makes one", keyBytes)
	}
	derived, err := hkdf.Key(sha256.New, material, nil, "talos-manager vault", keyBytes+idBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived[:keyBytes])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &key{id: hex.EncodeToString(derived[keyBytes:]), aead: aead}, nil
}

// sealedAll reports whether every one of the key ids is this key's.
func (k *key) sealedAll(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return id != k.id })
}

// readKeyFile returns the file's content, making the file first if allowed.
func readKeyFile(path string, mayCreate bool) ([]byte, error) {
	path = filepath.Clean(path)
	material, err := os.ReadFile(path)
	if !mayCreate || !errors.Is(err, fs.ErrNotExist) {
		return material, err
	}
	if err := createKeyFile(path); err != nil {
		return nil, fmt.Errorf("make the key file (--key-file chooses another place): %w", err)
	}
	return os.ReadFile(path)
}

// createKeyFile never overwrites, and syncs: the key must be on the disk
// before anything is sealed with it.
func createKeyFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	random := make([]byte, keyBytes)
	_, _ = rand.Read(random) // never fails
	_, err = fmt.Fprintf(file, "%x\n", random)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
