// Package check finds mistakes in the dashboards without running Grafana. Its tests run it.
package check

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

func init() {
	plugins.RegisterDefaultPlugins()
}

// Sources has the type of each provisioned data source, by uid.
type Sources map[string]string

// outline is a dashboard with the parts that the SDK checks only loosely left as JSON.
type outline struct {
	Panels      []panel
	Annotations struct{ List []dashboard.AnnotationQuery }
}

type panel struct {
	ID          int
	Type, Title string
	Description string
	Collapsed   bool
	GridPos     struct{ X, Y, W, H int }
	Datasource  *common.DataSourceRef
	Targets     []json.RawMessage
	Options     json.RawMessage
	FieldConfig json.RawMessage
}

// Dashboard returns every mistake in one dashboard's JSON.
func Dashboard(text []byte, sources Sources) error {
	var board outline
	if err := json.Unmarshal(text, &board); err != nil {
		return err
	}
	mistakes := []error{strictly[dashboard.Dashboard](text), layout(board.Panels)}
	for _, annotation := range board.Annotations.List {
		mistakes = append(mistakes, within(annotation.Name, sources.check(annotation.Datasource)))
	}
	for _, p := range board.Panels {
		mistakes = append(mistakes, within(p.Title, p.check(sources)))
	}
	return errors.Join(mistakes...)
}

func (p panel) check(sources Sources) error {
	var mistakes []error
	switch p.Type {
	case "row":
		if p.Collapsed {
			return errors.New("a collapsed row hides its panels from these checks")
		}
		return nil
	case "timeseries":
		mistakes = append(mistakes, appearance[timeseries.Options, timeseries.FieldConfig](p))
	case "state-timeline":
		mistakes = append(mistakes, appearance[statetimeline.Options, statetimeline.FieldConfig](p))
	default:
		return fmt.Errorf("no schema is known for the panel type %q", p.Type)
	}
	if p.Description == "" || len(p.Targets) == 0 {
		mistakes = append(mistakes, errors.New("a panel needs a description and a query"))
	}
	mistakes = append(mistakes, sources.check(p.Datasource))
	for _, target := range p.Targets {
		var query prometheus.Dataquery
		mistakes = append(mistakes, json.Unmarshal(target, &query))
		mistakes = append(mistakes, strictly[prometheus.Dataquery](target), sources.check(query.Datasource))
	}
	return errors.Join(mistakes...)
}

// appearance checks a panel's options and field settings against the schemas of its type.
func appearance[Options, Custom any, O schema[Options], C schema[Custom]](p panel) error {
	var fields struct {
		Defaults struct{ Custom json.RawMessage }
	}
	return errors.Join(
		json.Unmarshal(p.FieldConfig, &fields),
		strictly[dashboard.FieldConfigSource](p.FieldConfig),
		strictly[Options, O](p.Options),
		strictly[Custom, C](fields.Defaults.Custom),
	)
}

func (sources Sources) check(ref *common.DataSourceRef) error {
	if ref == nil || ref.Uid == nil || ref.Type == nil {
		return errors.New("a data source must be named by uid and type")
	}
	if kind, found := sources[*ref.Uid]; !found || kind != *ref.Type {
		return fmt.Errorf("no %s data source is provisioned with the uid %q", *ref.Type, *ref.Uid)
	}
	return nil
}

func layout(panels []panel) error {
	var mistakes []error
	for i, p := range panels {
		a := p.GridPos
		if a.X < 0 || a.Y < 0 || a.W < 1 || a.H < 1 || a.X+a.W > 24 {
			mistakes = append(mistakes, fmt.Errorf("%q is off the grid", p.Title))
		}
		for _, earlier := range panels[:i] {
			if p.ID == earlier.ID {
				mistakes = append(mistakes, fmt.Errorf("%q has the id of %q", p.Title, earlier.Title))
			}
			if b := earlier.GridPos; a.X < b.X+b.W && b.X < a.X+a.W && a.Y < b.Y+b.H && b.Y < a.Y+a.H {
				mistakes = append(mistakes, fmt.Errorf("%q overlaps %q", p.Title, earlier.Title))
			}
		}
	}
	return errors.Join(mistakes...)
}

type schema[T any] interface {
	*T
	UnmarshalJSONStrict([]byte) error
	Validate() error
}

// strictly rejects unknown fields, missing ones, wrong types and values out of range.
func strictly[T any, S schema[T]](text []byte) error {
	// On good input the SDK can return an empty list of errors, which is not nil.
	if err := S(new(T)).UnmarshalJSONStrict(text); err != nil && err.Error() != "" {
		return err
	}
	// Strict parsing leaves parts of the value out, so Validate needs a second parse.
	value := S(new(T))
	if err := json.Unmarshal(text, value); err != nil {
		return err
	}
	return value.Validate()
}

func within(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
