//go:build linux

package mcp

import (
	"context"
	"encoding/json"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
)

// tool is as tools/list describes it.
type tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	InputSchema object `json:"inputSchema"`
	Annotations object `json:"annotations"`

	call toolFunc
}

type toolFunc func(ctx context.Context, box *outer.Sandbox, arguments json.RawMessage) (*result, error)

func (s *server) tools() []tool {
	path := property("string", "Absolute, or relative to the folder where commands start.")
	offset := object{"type": "integer", "minimum": 0, "description": "The byte at which to start. Default: 0."}
	encoding := object{"type": "string", "enum": []string{"text", "base64"}, "description": "Of the content. Default: text."}
	reads, changes := object{"readOnlyHint": true}, object{"readOnlyHint": false}
	tools := []tool{{
		"run", "Run a shell line with /bin/sh in the sandbox, and return its output, its exit code and what the sandbox denied it. " +
			"Each call has a new shell. To leave a server running, write `server >/tmp/log 2>&1 &`. The middle of long output is cut.",
		schema(object{
			"command": property("string", "The shell line."),
			"cwd":     property("string", "The folder to start in."),
			"stdin":   property("string", "Its standard input. Default: none."),
			"timeout": property("number", "Seconds until it is killed. Default: "+s.defaultTimeout().String()+"."),
		}, "command"), changes, withArguments(s.run),
	}, {
		"read_file", "Read a file in the sandbox. A long one is cut, with a note that says where to go on.",
		schema(object{
			"path": path, "offset": offset, "encoding": encoding,
			"length": object{"type": "integer", "minimum": 1, "description": "How many bytes to read. Default, and at most: 65536."},
		}, "path"), reads, withArguments(readFile),
	}, {
		"write_file", "Create or replace a file in the sandbox, atomically, and make any missing folders.",
		schema(object{"path": path, "content": property("string", "All that the file is to hold."), "encoding": encoding}, "path", "content"),
		changes, withArguments(writeFile),
	}, {
		"list_files", "List a folder in the sandbox, with each file's size. A folder's name ends in /.",
		schema(object{"path": path, "recursive": property("boolean", "List all that lies below it.")}), reads, withArguments(listFiles),
	}}
	if s.Policy.Draft != "" {
		tools = append(tools, tool{
			"draft_diff", "Show, as a patch, what has been changed in the workspace. The changes are in a draft, until the user applies it.",
			schema(object{
				"paths":  object{"type": "array", "items": object{"type": "string"}, "description": "Only these, relative to the workspace."},
				"offset": offset,
			}), reads, withArguments(s.draftDiff),
		})
	}
	return tools
}

func schema(properties object, required ...string) object {
	return object{"type": "object", "properties": properties, "required": append([]string{}, required...), "additionalProperties": false}
}

func property(kind, description string) object {
	return object{"type": kind, "description": description}
}

// withArguments makes a toolFunc of a function that takes its arguments as a struct.
func withArguments[A any](do func(context.Context, *outer.Sandbox, A) (*result, error)) toolFunc {
	return func(ctx context.Context, box *outer.Sandbox, arguments json.RawMessage) (*result, error) {
		var a A
		if arguments != nil {
			if err := jsonrpc.Decode(arguments, &a); err != nil {
				return nil, err
			}
		}
		return do(ctx, box, a)
	}
}

func invalid(format string, args ...any) error {
	return jsonrpc.Errorf(jsonrpc.InvalidParams, format, args...)
}
