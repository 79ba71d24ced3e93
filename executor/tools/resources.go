package tools

import (
	"context"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"agent-intercom/executor"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/mcptool"
)

const (
	jobsURI  = "grok://jobs/"
	jsonType = "application/json"
)

type jobResource struct {
	Job    *executor.Job    `json:"job"`
	Result *executor.Result `json:"result,omitempty"`
	Log    resourceLog      `json:"log"`
}

type resourceLog struct {
	OK   bool   `json:"ok"`
	Text string `json:"text"`
}

func (t *tools) offerResources(server *mcptool.Server) {
	server.AddResource(mcp.NewResource(jobsURI+"recent", "recent-jobs", mcp.WithMIMEType(jsonType)), t.readRecent)
	server.AddResourceTemplate(mcp.NewResourceTemplate(jobsURI+"{id}", "job", mcp.WithTemplateMIMEType(jsonType)), t.readJob)
}

func (t *tools) readRecent(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	jobs, err := t.recent(ctx)
	return contents(request, jobs), err
}

func (t *tools) readJob(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	job, err := t.store.Job(ctx, strings.TrimPrefix(request.Params.URI, jobsURI))
	var s status
	if err == nil {
		s, err = t.describe(ctx, job, statusArgs{})
	}
	if err != nil {
		return contents(request, failure{Error: explain(err)}), nil // This is how mcp-grok-executor reports it.
	}
	return contents(request, jobResource{s.Job, s.Result, resourceLog{true, s.Text}}), nil
}

func contents(request mcp.ReadResourceRequest, value any) []mcp.ResourceContents {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: request.Params.URI, MIMEType: jsonType, Text: string(excerpt.JSON(value))}}
}
