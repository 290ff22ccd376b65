package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

func approveBy(p *Proxy, ask func(context.Context, hostrule.Target) bool) {
	p.SetApprover(Approver{Ask: ask, Allow: func(t hostrule.Target) error {
		p.Add(hostrule.Set{Allow: []hostrule.Rule{t.Rule()}})
		return nil
	}})
}

func targetOf(t *testing.T, text string) hostrule.Target {
	target, err := hostrule.ParseTarget(text, 0)
	check(t, err)
	return target
}

func TestConnectionsShareAQuestion(t *testing.T) {
	for _, answer := range []bool{true, false} {
		w := newTestNetwork(t)
		p, target := w.newProxy(settings{}), targetOf(t, w.server(echo))
		var waiting, ended sync.WaitGroup
		var questions atomic.Int32
		approveBy(p, func(context.Context, hostrule.Target) bool {
			questions.Add(1)
			waiting.Wait()
			return answer
		})
		waiting.Add(10)
		for range 10 {
			ended.Go(func() {
				_, err := p.connectOrWait([]hostrule.Target{target}, rawTCP, func(time.Time) { waiting.Done() })
				if answer && err != nil || !answer && !hasStatus(err, http.StatusForbidden) {
					t.Errorf("after %v: got %v", answer, err)
				}
			})
		}
		if ended.Wait(); questions.Load() != 1 {
			t.Errorf("there were %d questions", questions.Load())
		}
	}
}

func TestUnansweredQuestionsAreRefusedAndBounded(t *testing.T) {
	w := newTestNetwork(t)
	p, late := w.newProxy(settings{}), make(chan struct{})
	defer close(late)
	p.questions.timeout = time.Millisecond
	approveBy(p, func(context.Context, hostrule.Target) bool { <-late; return true })
	for i := range maxQuestions + 1 {
		asked := false
		_, err := p.connectOrWait([]hostrule.Target{targetOf(t, "a.test:"+strconv.Itoa(1+i))}, rawTCP, func(time.Time) { asked = true })
		if !hasStatus(err, http.StatusForbidden) || asked != (i < maxQuestions) {
			t.Fatalf("connection %d: asked: %v, %v", i, asked, err)
		}
	}
	expect(w, &w.lookups)
}

func TestYesAfterTheTimeLimitIsNo(t *testing.T) {
	w := newTestNetwork(t)
	p, server := w.newProxy(settings{}), w.server(echo)
	p.questions.timeout = time.Millisecond
	approveBy(p, func(ctx context.Context, _ hostrule.Target) bool { <-ctx.Done(); return true })
	w.client(w.serve(p)).say("CONNECT "+server+" HTTP/1.1||").refused(http.StatusForbidden, "--allow-host "+server)
	expect(w, &w.dials)
}

func TestInvalidTargetIsNotAskedAbout(t *testing.T) {
	w := newTestNetwork(t)
	p := w.newProxy(settings{})
	approveBy(p, func(_ context.Context, target hostrule.Target) bool { t.Errorf("asked about %s", target); return false })
	proxy := w.serve(p)
	for _, target := range []string{"*.test:80", "-a.test:80", "a.test:0", "0x7f.1:80"} {
		w.client(proxy).say("CONNECT "+target+" HTTP/1.1||").refused(http.StatusBadRequest, "bad")
	}
}

func TestConnectIsAnsweredWhileAnOldQuestionIsOpen(t *testing.T) {
	for _, answer := range []bool{true, false} {
		w := newTestNetwork(t)
		p, server, answers := w.newProxy(settings{}), w.server(echo), make(chan bool)
		approveBy(p, func(context.Context, hostrule.Target) bool { return <-answers })
		q, _ := p.questionAbout(targetOf(t, server))
		q.asked = q.asked.Add(-askedAnswerLimit)
		client := w.redirect(p, server).hear("\x00").say("hello")
		if answers <- answer; answer {
			client.expectEcho("hello")
		} else if _, err := io.ReadAll(client.in); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("the client got %v", err)
		}
	}
}

func TestWhichRefusedNamesGetAnAddress(t *testing.T) {
	for _, c := range []struct {
		name, allow, deny string
		ndots             int
		want              bool
	}{
		{"example.com", "", "example.com:22", 1, true},
		{"example.com", "", "*.com", 1, false},
		{"192.0.2.1", "", "", 1, false},
		{"db.a.test", "", "", 1, true},
		{"db.eu.a.test", "", "", 1, true},
		{"example.com.a.test", "", "", 5, false},
		{"example.com.a.test", "", "example.com", 1, false},
		{"db.a.test", "db", "", 1, false},
		{"db.a.test", "db.b.test", "", 1, false},
	} {
		p := newTestNetwork(t).newProxy(settings{Allow: strings.Fields(c.allow), Deny: strings.Fields(c.deny)})
		p.config.Search, p.config.Ndots = []string{"a.test", "b.test"}, c.ndots
		name := targetOf(t, c.name+":80").Host
		if p.askable(name) {
			t.Errorf("%+v is askable with nobody to ask", c)
		}
		if approveBy(p, nil); p.askable(name) != c.want {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}
