package observation

import (
	"net/netip"
	"reflect"
	"strings"
)

// Line replaces control characters and cuts the text, so that it passes CheckText.
func Line(text string) string {
	text = strings.Map(func(r rune) rune {
		if IsControl(r) {
			return ' '
		}

		return r
	}, text)

	return strings.ToValidUTF8(text[:min(len(text), MaxText)], "")
}

// Tidy makes every text and address in the struct at target pass Decode's checks.
// Kubernetes's messages and the system's errors may span lines.
func Tidy(target any) { tidy(reflect.ValueOf(target)) }

func tidy(v reflect.Value) {
	switch {
	case v.Type() == addressType:
		address, _ := reflect.TypeAssert[netip.Addr](v)
		v.Set(reflect.ValueOf(address.WithZone("")))
	case v.Kind() == reflect.String:
		v.SetString(Line(v.String()))
	case v.Kind() == reflect.Pointer && !v.IsNil():
		tidy(v.Elem())
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				tidy(value)
			}
		}
	case v.Kind() == reflect.Slice:
		for _, item := range v.Seq2() {
			tidy(item)
		}
	case v.Kind() == reflect.Map && !v.IsNil():
		tidied := reflect.MakeMap(v.Type())
		for key, item := range v.Seq2() {
			tidied.SetMapIndex(tidyCopy(key), tidyCopy(item))
		}

		v.Set(tidied)
	}
}

// tidyCopy is for a map's keys and items, which cannot be set in place.
func tidyCopy(v reflect.Value) reflect.Value {
	settable := reflect.New(v.Type()).Elem()
	settable.Set(v)
	tidy(settable)

	return settable
}
