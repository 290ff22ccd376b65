//go:build linux

package clients_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestTypesHaveEveryPolicyKey(t *testing.T) {
	w := rig.New(t)
	var schema struct{ Properties map[string]any }
	rig.Must(t, json.Unmarshal([]byte(w.Read(packed(t, "docs/policy.schema.json"))), &schema))
	for _, file := range []string{"clients/python/src/airlock/_options.py", "clients/typescript/src/options.ts"} {
		source := w.Read(packed(t, file))
		for key := range schema.Properties {
			field := regexp.MustCompile(`(?im)^ +` + strings.ReplaceAll(key, "-", "_?") + `(Ms)?\??: `)
			if !field.MatchString(source) && !slices.Contains([]string{"$schema", "version", "keep-fd"}, key) {
				t.Errorf("the type Policy in %s lacks %s", file, key)
			}
		}
	}
}
