//go:build linux

package named

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
)

// The codec panics on a kind of field that it does not know.
func TestOutcomeCarriesTheWholeReport(t *testing.T) {
	for seed := range 50 {
		sent := rapid.Make[report.Report]().Example(seed)
		var received outcome
		if err := control.Decode(control.Encode(&outcome{Report: &sent}), &received); err != nil {
			t.Fatal(err)
		}
		if want, got := asJSON(t, &sent), asJSON(t, received.Report); got != want {
			t.Fatalf("sent %s, received %s", want, got)
		}
	}
}

func asJSON(t *testing.T, r *report.Report) string {
	text, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "[]", "null") // An empty list is never decoded as nil.
}

func TestOutcomeFitsInAMessage(t *testing.T) {
	v := &outcome{Report: report.New()}
	for range report.MaxDenials {
		v.Report.Denials = append(v.Report.Denials, report.Denial{Target: strings.Repeat("x", 4000)})
	}
	if r := v.fit().Report; len(control.Encode(v)) > control.MaxBody || len(r.Denials) == 0 || len(r.Denials)+r.DenialsOmitted != report.MaxDenials {
		t.Errorf("%d denials were kept and %d counted", len(r.Denials), r.DenialsOmitted)
	}
}
