//go:build linux

package named

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
)

// A field that is added to the report, and not to the message, comes back empty.
func TestOutcomeCarriesTheServersPart(t *testing.T) {
	for seed := range 50 {
		sent := rapid.Make[report.Report]().Example(seed)
		// These are the client's to fill.
		received := report.Report{Version: sent.Version, Status: sent.Status, Started: sent.Started, ExitCode: sent.ExitCode, Signal: sent.Signal, DurationMS: sent.DurationMS}
		err := control.Decode(control.Encode(&outcome{Report: &sent}), &outcome{Report: &received})
		if want, got := describe(sent), describe(received); err != nil || got != want {
			t.Fatalf("sent %s, received %s, %v", want, got, err)
		}
	}
}

func describe(r report.Report) string {
	pointed := fmt.Sprintf("%#v %#v", r.Protections, r.Error)
	r.Protections, r.Error = nil, nil
	return fmt.Sprintf("%+v %s", r, pointed)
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
