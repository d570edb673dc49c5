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
	"runtime"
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
func deriveKey(material []byte, source string) (*key, error) {
	material = bytes.TrimSpace(material)
	if len(material) < keyBytes {
		return nil, fmt.Errorf("%s: a key needs at least %d characters; `openssl rand -hex 32` makes one", source, keyBytes)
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

// readKeyFile returns the file's key, making the file first if allowed.
func readKeyFile(path string, mayCreate bool) (*key, error) {
	material, err := os.ReadFile(filepath.Clean(path))
	if mayCreate && errors.Is(err, fs.ErrNotExist) {
		material = randomKey()
		if err = createKeyFile(path, material); err != nil {
			err = fmt.Errorf("make the key file (--key-file chooses another place): %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	return deriveKey(material, path)
}

func randomKey() []byte {
	random := make([]byte, keyBytes)
	_, _ = rand.Read(random) // never fails
	return fmt.Appendf(nil, "%x\n", random)
}

// createKeyFile never overwrites, and syncs: the key must be on the disk
// before anything is sealed with it. The file gets its name only once it is
// whole, since an empty one that a crash left would block every later start.
func createKeyFile(path string, material []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(material)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := nameOnce(file.Name(), path); err != nil {
		return err
	}
	return syncName(path)
}

// nameOnce gives a file a name that must be free. It renames where there are no hard links.
func nameOnce(from, to string) error {
	err := os.Link(from, to)
	if err == nil {
		return nil
	}
	if _, taken := os.Lstat(to); !errors.Is(taken, fs.ErrNotExist) {
		return err
	}
	return os.Rename(from, to)
}

// syncName makes a file's name outlast a power cut. Windows cannot sync a directory.
func syncName(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
