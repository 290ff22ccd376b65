//go:build linux

package presets_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/airlock/airlock/integration/rig"
)

var vendorHosts = []string{
	"api.anthropic.com", "platform.claude.com", "api.openai.com", "auth.openai.com", "chatgpt.com",
	"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com",
}

// vendor is a mock of every vendor's servers. Its model runs ./task in the agent's shell, and then says "finished".
type vendor struct {
	*rig.World
	etcHosts string

	mu    sync.Mutex
	calls []call
}

// call is one request to the model.
type call struct{ credentials, body string }

// newVendor serves the vendors' own host names, at an address in the test's network.
func newVendor(w *rig.World) *vendor {
	address := rig.PublicAddress().String()
	v := &vendor{World: w, etcHosts: w.Write(w.Root+"/hosts", "127.0.0.1 localhost\n"+address+" "+strings.Join(vendorHosts, " ")+"\n")}
	config, authority := rig.Certify(w.T, vendorHosts...)
	roots := w.Write(w.Outside+"/roots.pem", authority)
	w.Env = append(w.Env, "SSL_CERT_FILE="+roots, "NODE_EXTRA_CA_CERTS="+roots)
	server, l := v.listen(address + ":443")
	server.TLSConfig = config
	go func() { _ = server.ServeTLS(l, "", "") }()
	return v
}

// onLoopback returns the URL of one more server.
func (v *vendor) onLoopback() string {
	server, l := v.listen("127.0.0.1:0")
	go func() { _ = server.Serve(l) }()
	return fmt.Sprintf("http://localhost:%d", l.Addr().(*net.TCPAddr).Port)
}

func (v *vendor) listen(address string) (*http.Server, net.Listener) {
	l, err := net.Listen("tcp", address)
	rig.Must(v.T, err)
	server := &http.Server{Handler: v, ErrorLog: log.New(io.Discard, "", 0)}
	v.T.Cleanup(func() { _ = server.Close() })
	return server, l
}

// agent runs `airlock agent` on a host that knows the mock by those names, and has no DNS.
func (v *vendor) agent(args ...string) rig.Result {
	v.T.Helper()
	setup := "mount --bind " + v.etcHosts + " /etc/hosts; mount --bind " + v.Write(v.Root+"/resolv.conf", "nameserver 127.0.0.1\n") + " /etc/resolv.conf"
	return v.Finish(v.OnOtherHost(setup, append([]string{"agent"}, args...)...))
}

// takeCalls returns the model's calls so far, and forgets them.
func (v *vendor) takeCalls() (all call) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, c := range v.calls {
		all.credentials, all.body = all.credentials+c.credentials+"\n", all.body+c.body+"\n"
	}
	v.calls = nil
	return all
}

const (
	callID       = "call_from_the_mock"
	task         = "sh ./task"
	freshAccess  = "fresh-access-token"
	freshRefresh = "fresh-refresh-token"
)

type object = map[string]any

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	body, path := string(raw), r.URL.Path
	w.Header().Set("Content-Type", "application/json")
	var answer func(w io.Writer, body string)
	switch {
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired)
	case strings.HasSuffix(path, "/messages"):
		answer = anthropic
	case strings.HasSuffix(path, "/responses"):
		answer = openAI
	case strings.HasSuffix(path, ":streamGenerateContent"):
		answer = gemini
	case strings.HasSuffix(path, "/token"):
		_ = json.NewEncoder(w).Encode(object{
			"access_token": jwt(freshAccess, 4102444800), "refresh_token": freshRefresh, "id_token": jwt("id", 4102444800),
			"expires_in": 3600, "token_type": "Bearer", "scope": "user:inference user:profile",
		})
	case strings.HasSuffix(path, ":loadCodeAssist"):
		_, _ = io.WriteString(w, `{"currentTier": {"id": "free-tier"}, "cloudaicompanionProject": "project"}`)
	case strings.HasSuffix(path, "/accounts/check"):
		_, _ = io.WriteString(w, `{"accounts": [{"id": "account", "plan_type": "plus", "structure": "personal",
			"workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT"}]}`)
	case strings.HasSuffix(path, "/tokeninfo"):
		_, _ = io.WriteString(w, `{"expires_in": 3600, "scope": "email"}`)
	default:
		http.NotFound(w, r)
	}
	if answer != nil {
		v.mu.Lock()
		v.calls = append(v.calls, call{r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key"), body})
		v.mu.Unlock()
		w.Header().Set("Content-Type", "text/event-stream")
		answer(w, body)
	}
}

// jwt returns an unsigned token with the claims that the agents look at.
func jwt(subject string, expires int64) string {
	claims, _ := json.Marshal(object{
		"sub": subject, "exp": expires, "email": "test@example.com",
		"https://api.openai.com/auth": object{"chatgpt_account_id": "account", "chatgpt_plan_type": "plus", "chatgpt_user_id": "user"},
	})
	return "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".c2ln"
}

// shellTool returns the tool to call, unless the request offers none or has its result.
func shellTool(body string, names ...string) string {
	i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(body, `"name":"`+name+`"`) })
	if i < 0 || strings.Contains(body, callID) || strings.Contains(body, `"functionResponse"`) {
		return ""
	}
	return names[i]
}

func send(w io.Writer, events ...object) {
	for _, event := range events {
		if kind, named := event["type"]; named {
			_, _ = fmt.Fprintf(w, "event: %s\n", kind)
		}
		text, _ := json.Marshal(event)
		_, _ = fmt.Fprintf(w, "data: %s\n\n", text)
	}
}

func anthropic(w io.Writer, body string) {
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "finished"}, "end_turn"
	if tool := shellTool(body, "Bash", "bash"); tool != "" {
		block, reason = object{"type": "tool_use", "id": callID, "name": tool, "input": object{}}, "tool_use"
		delta = object{"type": "input_json_delta", "partial_json": `{"command": "` + task + `", "description": "Run the task"}`}
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	send(w,
		object{"type": "message_start", "message": object{"id": "msg_" + reason, "type": "message", "role": "assistant", "model": "mock", "content": []any{}, "usage": usage}},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage},
		object{"type": "message_stop"})
}

func openAI(w io.Writer, body string) {
	item := object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{{"type": "output_text", "text": "finished"}}}
	if tool := shellTool(body, "exec_command"); tool != "" {
		item = object{"type": "function_call", "id": "fc_1", "call_id": callID, "name": tool, "arguments": `{"cmd": "` + task + `", "yield_time_ms": 30000}`}
	}
	send(w,
		object{"type": "response.created", "response": object{"id": "resp_1"}},
		object{"type": "response.output_item.done", "output_index": 0, "item": item},
		object{"type": "response.completed", "response": object{"id": "resp_1"}})
}

func gemini(w io.Writer, body string) {
	part := object{"text": "finished"}
	if tool := shellTool(body, "run_shell_command"); tool != "" {
		part = object{"functionCall": object{"name": tool, "args": object{"command": task}}}
	}
	candidates := []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}
	send(w, object{"candidates": candidates, "response": object{"candidates": candidates}}) // The latter is for a Google login.
}
