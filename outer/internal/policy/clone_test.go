package policy

import (
	"reflect"
	"testing"
)

func TestCopySlicesReachesIntoValues(t *testing.T) {
	type secret struct{ Hosts []string }
	type value struct {
		One        secret
		Many       []secret
		Nil, Empty []string
	}
	build := func() value {
		return value{One: secret{[]string{"a"}}, Many: []secret{{[]string{"b"}}}, Empty: []string{}}
	}
	original := build()
	clone := original
	copySlices(reflect.ValueOf(&clone).Elem())
	original.One.Hosts[0], original.Many[0].Hosts[0] = "changed", "changed"
	if !reflect.DeepEqual(clone, build()) {
		t.Errorf("the copy is %+v", clone)
	}
}

func TestPolicyHoldsOnlyWhatCloneCopies(t *testing.T) {
	var check func(typ reflect.Type, name string)
	check = func(typ reflect.Type, name string) {
		switch typ.Kind() {
		case reflect.Slice:
			check(typ.Elem(), name)
		case reflect.Struct:
			for field := range typ.Fields() {
				if !field.IsExported() {
					t.Errorf("%s.%s is not exported", name, field.Name)
				}
				check(field.Type, name+"."+field.Name)
			}
		case reflect.Map, reflect.Pointer, reflect.Interface, reflect.Array:
			t.Errorf("copies could share %s, which is a %s", name, typ.Kind())
		default:
		}
	}
	check(reflect.TypeFor[Policy](), "Policy")
}
